; A block that is certain to be reached need not come before the exits that it does not dominate.
define i32 @f(i32 %a, i32 %b, i32 %n) {
entry:
  br label %L2
L2:
  %t1 = icmp slt i32 %a, 1
  br i1 %t1, label %done, label %b0
b0:
  br i1 -1, label %b3, label %b2
b3:
  br label %L4
L4:
  br i1 0, label %L4, label %L4.end
L4.end:
  br label %b2
b2:
  br i1 0, label %L2, label %L2.end
L2.end:
  br label %done
done:
  ret i32 0
}
