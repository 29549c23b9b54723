; The first value is poison if the sum overflows. Later ones are the wrapped sum, and only those are tested.

define void @f(i8 %n) {
entry:
  %flagged = add nsw i8 %n, 100
  %wrapped = add i8 %n, 100
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %limit = phi i8 [ %flagged, %entry ], [ %wrapped, %latch ]
  %first = icmp eq i8 %i, 0
  br i1 %first, label %latch, label %test
test:
  %more = icmp slt i8 %i, %limit
  br i1 %more, label %latch, label %done
latch:
  %i.next = add nsw i8 %i, 1
  br label %loop
done:
  ret void
}
