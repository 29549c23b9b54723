; A counter that trails another starts at -1, which the other's unsigned reading does not give.
; success: 0
define i32 @f(i64 %a, i64 %b, i64 %n) {
entry:
  %t0 = sub i64 0, 1
  br label %L3
L3:
  %i4.L3 = phi i64 [ 0, %entry ], [ %t3, %b1 ]
  %last5.L3 = phi i64 [ %t0, %entry ], [ %i4.L3, %b1 ]
  %t2 = icmp ugt i64 1, %last5.L3
  br i1 %t2, label %b1, label %L3.end
b1:
  %t3 = add nsw i64 %i4.L3, 1
  br label %L3
L3.end:
  br label %done
done:
  ret i32 0
}
