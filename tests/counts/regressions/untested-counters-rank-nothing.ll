; Counters that are not tested may overflow without ending the loop.

define void @f(ptr %p, i1 %flag) {
e:
  br label %h

h:                                                ; preds = %l, %e
  %a = phi i8 [ 120, %e ], [ %a1, %l ]
  %b = phi i8 [ 120, %e ], [ %b1, %l ]
  %i = phi i32 [ 0, %e ], [ %i1, %l ]
  br i1 %flag, label %c, label %l

c:                                                ; preds = %h
  %ta = icmp slt i8 %a, 127
  %tb = icmp slt i8 %b, 127
  %tt = and i1 %ta, %tb
  br i1 %tt, label %l, label %x

l:                                                ; preds = %c, %h
  %q = getelementptr i8, ptr %p, i32 %i
  %v = load i8, ptr %q, align 1
  %s = and i8 %v, 1
  %r = sub i8 1, %s
  %a1 = add nsw i8 %a, %s
  %b1 = add nsw i8 %b, %r
  %i1 = add nsw i32 %i, 1
  %t = icmp ne i8 %v, 0
  br i1 %t, label %h, label %x

x:                                                ; preds = %l, %c
  ret void
}
