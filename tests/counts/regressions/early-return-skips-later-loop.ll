; A loop that an earlier loop's second exit can skip has no exact total.
define i32 @f(i8 %a, i8 %b, i8 %n, ptr %p, ptr %q) {
entry:
  br label %L1
L1:
  %t1 = load i8, ptr %q, align 1
  %t2 = trunc i8 %t1 to i7
  %t3 = icmp uge i7 0, %t2
  br i1 %t3, label %b0, label %L1.end
b0:
  %t5 = icmp ne i8 0, %a
  br i1 %t5, label %done, label %b4
b4:
  store i8 1, ptr %q, align 1
  br label %L1
L1.end:
  br label %L4
L4:
  br i1 0, label %L4, label %L4.end
L4.end:
  br label %done
done:
  ret i32 0
}
