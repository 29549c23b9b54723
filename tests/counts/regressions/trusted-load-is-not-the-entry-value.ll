; A load that may have been overwritten must not be named as the value on entry.
@g = global [64 x i8] zeroinitializer
define i32 @f(i8 %a, i8 %b, i8 %n, ptr %p, ptr %q) {
entry:
  br label %L6
L6:
  %i7.L6 = phi i8 [ 0, %entry ], [ 1, %L6 ]
  %t0 = sext i8 %i7.L6 to i64
  %t1 = getelementptr i8, ptr @g, i64 %t0
  store i8 0, ptr %t1, align 1
  %t2 = load i8, ptr %q, align 1
  %t3 = icmp ult i8 0, %t2
  br i1 %t3, label %L6, label %L6.end
L6.end:
  br label %done
done:
  ret i32 0
}
