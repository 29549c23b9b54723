; A partition from both ends, of items whose size is known at run time.
; want @f %outer backedge_taken <= max(n, 0) // (2 * size) when size > 0

define void @f(i8 %n, i8 %size) {
entry:
  br label %outer
outer:
  %left = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %right = phi i8 [ %n, %entry ], [ %j.next, %latch ]
  br label %up
up:
  %i = phi i8 [ %left, %outer ], [ %i.next, %up ]
  %i.next = add nsw i8 %i, %size
  %a = call i64 @input()
  %small = icmp ult i64 %a, 3
  br i1 %small, label %up, label %down
down:
  %j = phi i8 [ %right, %up ], [ %j.next, %down ]
  %j.next = sub nsw i8 %j, %size
  %b = call i64 @input()
  %large = icmp ult i64 %b, 3
  br i1 %large, label %down, label %latch
latch:
  %more = icmp slt i8 %i.next, %j.next
  br i1 %more, label %outer, label %done
done:
  ret void
}

declare i64 @input()
