; for (end = w; rows--; end += w) for (; j < end; j++), with a narrow j and a wide end.
; want @f %inner total_trips <= max(max(w, w * u.rows) - j, 0) when 0 < u.rows and w * u.rows < 128

define void @f(i8 %w, i8 %rows, i8 %j) {
entry:
  %step = sext i8 %w to i32
  %none = icmp eq i8 %rows, 0
  br i1 %none, label %done, label %outer
outer:
  %left = phi i8 [ %rows, %entry ], [ %left.next, %latch ]
  %end = phi i32 [ %step, %entry ], [ %end.next, %latch ]
  %cursor = phi i8 [ %j, %entry ], [ %cursor.next, %latch ]
  %from = sext i8 %cursor to i32
  %behind = icmp slt i32 %from, %end
  br i1 %behind, label %inner, label %latch
inner:
  %i = phi i32 [ %from, %outer ], [ %i.next, %inner ]
  %i.next = add nsw i32 %i, 1
  %more = icmp slt i32 %i.next, %end
  br i1 %more, label %inner, label %caught
caught:
  %narrow = trunc i32 %i.next to i8
  br label %latch
latch:
  %cursor.next = phi i8 [ %cursor, %outer ], [ %narrow, %caught ]
  %end.next = add nsw i32 %end, %step
  %left.next = add i8 %left, -1
  %again = icmp ne i8 %left.next, 0
  br i1 %again, label %outer, label %done
done:
  ret void
}
