; The limit goes through phis of two loops, and is sometimes set again to the value that it has.
; want @f %outer backedge_taken exact

define void @f(i8 %n, i8 %m) {
entry:
  br label %outer
outer:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %limit = phi i8 [ %n, %entry ], [ %again, %latch ]
  br label %inner
inner:
  %kept = phi i8 [ %limit, %outer ], [ %again, %inner ]
  %j = phi i8 [ 0, %outer ], [ %j.next, %inner ]
  %data = call i64 @input()
  %odd = trunc i64 %data to i1
  %again = select i1 %odd, i8 %n, i8 %kept
  %j.next = add nsw i8 %j, 1
  %inside = icmp slt i8 %j.next, 3
  br i1 %inside, label %inner, label %latch
latch:
  %i.next = add nsw i8 %i, 1
  %more = icmp slt i8 %i.next, %again
  br i1 %more, label %outer, label %done
done:
  ret void
}

declare i64 @input()
