; for (i = a; i != b; i = (i + 2) % n) may take a second lap, so the distance to b is no bound.

define void @f(i8 %a, i8 %b, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %a, %entry ], [ %next, %body ]
  %more = icmp ne i8 %i, %b
  br i1 %more, label %body, label %done
body:
  %after = add nsw i8 %i, 2
  %next = srem i8 %after, %n
  br label %loop
done:
  ret void
}
