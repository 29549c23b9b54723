; The first exit misses one of the steps that wrap, so the counter may go round.

define void @f(i8 %lo, i8 %hi) {
entry:
  %empty = icmp sge i8 %lo, %hi
  %second = add i8 %lo, 1
  br i1 %empty, label %done, label %loop
loop:
  %from = phi i8 [ %second, %entry ], [ %from.next, %body ]
  %i = add i8 %from, 2
  %wraps = icmp sgt i8 %from, 126
  br i1 %wraps, label %done, label %compare
compare:
  %order = call i8 @llvm.scmp.i8.i8(i8 %i, i8 %hi)
  switch i8 %order, label %never [
    i8 1, label %done
    i8 -1, label %body
    i8 0, label %last
  ]
body:
  call void @work()
  %from.next = add i8 %from, 3
  %past = icmp sgt i8 %from.next, %hi
  br i1 %past, label %done, label %loop
last:
  call void @work()
  br label %done
never:
  unreachable
done:
  ret void
}

declare i8 @llvm.scmp.i8.i8(i8, i8)

declare void @work()
