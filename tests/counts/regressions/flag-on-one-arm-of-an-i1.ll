; Only one arm of the phi has a wrap flag.

define void @f(i8 %x, i1 %c) {
e:
  %a = trunc nuw i8 %x to i1
  %b = trunc i8 %x to i1
  br i1 %c, label %l, label %r

l:                                                ; preds = %e
  br label %j

r:                                                ; preds = %e
  br label %j

j:                                                ; preds = %r, %l
  %p = phi i1 [ %a, %l ], [ %b, %r ]
  %n = select i1 %p, i32 3, i32 9
  br label %h

h:                                                ; preds = %h, %j
  %i = phi i32 [ 0, %j ], [ %i1, %h ]
  %i1 = add i32 %i, 1
  %t = icmp slt i32 %i, %n
  br i1 %t, label %h, label %x1

x1:                                               ; preds = %h
  ret void
}
