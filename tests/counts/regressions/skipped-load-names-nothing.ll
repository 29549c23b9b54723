; A load that a run may skip cannot name what memory holds after a write.
; success: 0
@link = global ptr null
define i32 @f(i8 %a, i8 %b, i8 %n, ptr %p, ptr %q) {
entry:
  store ptr %p, ptr @link, align 1
  br i1 0, label %b1, label %b0
b1:
  br label %L1
L1:
  %t2 = load i8, ptr %q, align 1
  %t3 = icmp ne i8 1, %t2
  br i1 %t3, label %L1, label %L1.end
L1.end:
  br label %b0
b0:
  %t4 = load i8, ptr %q, align 1
  br label %L4
L4:
  %i5.L4 = phi i8 [ %t4, %b0 ], [ 1, %b5 ]
  %t6 = icmp slt i8 %i5.L4, 1
  br i1 %t6, label %b5, label %L4.end
b5:
  br label %L4
L4.end:
  br label %done
done:
  ret i32 0
}
