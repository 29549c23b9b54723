; The second count must not be written in a counter that nothing reads.

define void @f(ptr %p) {
e:
  br label %h

h:                                                ; preds = %h, %e
  %d = phi i8 [ 120, %e ], [ %d1, %h ]
  %i = phi i64 [ 0, %e ], [ %i1, %h ]
  %d1 = add nsw i8 %d, 1
  %i1 = add nuw nsw i64 %i, 1
  %q = getelementptr i8, ptr %p, i64 %i
  %v = load i8, ptr %q, align 1
  %t = icmp ne i8 %v, 0
  br i1 %t, label %h, label %g

g:                                                ; preds = %g, %h
  %j = phi i64 [ 0, %h ], [ %j1, %g ]
  %j1 = add i64 %j, 1
  %u = icmp ult i64 %j, %i
  br i1 %u, label %g, label %x

x:                                                ; preds = %g
  ret void
}
