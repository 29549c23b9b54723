; for (i = 1; i < n; i *= m), which may wrap.
; want @f %loop backedge_taken <= bits(u.n) when u.m >= 2 and u.n * u.m < 256

define void @f(i8 %n, i8 %m) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 1, %entry ], [ %next, %body ]
  %more = icmp ult i8 %i, %n
  br i1 %more, label %body, label %done
body:
  %next = mul i8 %i, %m
  br label %loop
done:
  ret void
}
