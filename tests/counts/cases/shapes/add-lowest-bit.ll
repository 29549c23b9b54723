; for (i = a; i <= n; i += i & -i), as in a Fenwick tree.
; want @f %loop backedge_taken <= bits(n) when a > 0

define void @f(i8 %a, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %a, %entry ], [ %next, %body ]
  %more = icmp sle i8 %i, %n
  br i1 %more, label %body, label %done
body:
  %minus = sub nsw i8 0, %i
  %bit = and i8 %i, %minus
  %next = add nsw i8 %i, %bit
  br label %loop
done:
  ret void
}
