; A counter that nothing tests may be poison, so its range says nothing about its twin.

define void @f(ptr %p, i32 %n) {
e:
  br label %h

h:                                                ; preds = %l, %e
  %a = phi i8 [ 100, %e ], [ %a1, %l ]
  %b = phi i8 [ 0, %e ], [ %b1, %l ]
  %i = phi i32 [ 0, %e ], [ %i1, %l ]
  %big = icmp sgt i8 %b, 30
  br i1 %big, label %g, label %l

g:                                                ; preds = %g, %h
  %j = phi i32 [ 0, %h ], [ %j1, %g ]
  %j1 = add i32 %j, 1
  %u = icmp slt i32 %j, 3
  br i1 %u, label %g, label %l

l:                                                ; preds = %g, %h
  %q = getelementptr i8, ptr %p, i32 %i
  %v = load i8, ptr %q, align 1
  %s = and i8 %v, 3
  %a1 = add nsw i8 %a, %s
  %b1 = add nsw i8 %b, %s
  %i1 = add nsw i32 %i, 1
  %t = icmp slt i32 %i1, 40
  br i1 %t, label %h, label %x

x:                                                ; preds = %l
  ret void
}
