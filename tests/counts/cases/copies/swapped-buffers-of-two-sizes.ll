; Two buffers of different sizes are swapped in each round.
; want @f %inner total_trips == sum((u.m if k % 2 else u.n) + 1 for k in range(max(rounds, 0) + 1))

define void @f(i8 %a, i8 %b, i8 %n, i8 %m, i8 %rounds) {
entry:
  %a.end = add i8 %a, %n
  %b.end = add i8 %b, %m
  br label %outer
outer:
  %round = phi i8 [ 0, %entry ], [ %round.next, %latch ]
  %now = phi i8 [ %a, %entry ], [ %next, %latch ]
  %now.end = phi i8 [ %a.end, %entry ], [ %next.end, %latch ]
  %next = phi i8 [ %b, %entry ], [ %now, %latch ]
  %next.end = phi i8 [ %b.end, %entry ], [ %now.end, %latch ]
  %size = sub i8 %now.end, %now
  br label %inner
inner:
  %i = phi i8 [ 0, %outer ], [ %i.next, %inner ]
  %i.next = add i8 %i, 1
  %inside = icmp ult i8 %i, %size
  br i1 %inside, label %inner, label %latch
latch:
  %round.next = add nsw i8 %round, 1
  %more = icmp slt i8 %round, %rounds
  br i1 %more, label %outer, label %done
done:
  ret void
}
