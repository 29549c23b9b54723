; A binary search that carries the distance between its ends.
; want @f %loop backedge_taken <= bits(n)

define void @f(i8 %n, i8 %m) {
entry:
  %some = icmp sgt i8 %n, 1
  br i1 %some, label %loop, label %done
loop:
  %low = phi i8 [ 0, %entry ], [ %low.next, %loop ]
  %high = phi i8 [ %n, %entry ], [ %high.next, %loop ]
  %gap = phi i8 [ %n, %entry ], [ %gap.next, %loop ]
  %half = lshr i8 %gap, 1
  %probe = add nsw i8 %low, %half
  %data = call i64 @input()
  %above = trunc i64 %data to i1
  %high.next = select i1 %above, i8 %probe, i8 %high
  %low.next = select i1 %above, i8 %low, i8 %probe
  %gap.next = sub nsw i8 %high.next, %low.next
  %more = icmp sgt i8 %gap.next, 1
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare i64 @input()
