; do j >>= 1; while (j != 1);
; want @f %loop backedge_taken == bits(u.n) - 2

define void @f(i8 %n) {
entry:
  br label %loop
loop:
  %j = phi i8 [ %n, %entry ], [ %half, %loop ]
  %half = lshr i8 %j, 1
  %is_one = icmp eq i8 %half, 1
  br i1 %is_one, label %done, label %loop
done:
  ret void
}
