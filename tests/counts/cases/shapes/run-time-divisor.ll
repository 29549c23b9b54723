; for (i = n; i; i /= m)
; want @f %loop backedge_taken <= bits(n) when m >= 2

define void @f(i8 %n, i8 %m) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %n, %entry ], [ %next, %body ]
  %more = icmp ne i8 %i, 0
  br i1 %more, label %body, label %done
body:
  %next = sdiv i8 %i, %m
  br label %loop
done:
  ret void
}
