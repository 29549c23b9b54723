; for (i = a; i != b; i = (i + 1) % n)
; want @f %loop backedge_taken <= (b - a) % n when 0 <= a < n and 0 <= b < n

define void @f(i8 %a, i8 %b, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %a, %entry ], [ %next, %body ]
  %more = icmp ne i8 %i, %b
  br i1 %more, label %body, label %done
body:
  %after = add nsw i8 %i, 1
  %next = srem i8 %after, %n
  br label %loop
done:
  ret void
}
