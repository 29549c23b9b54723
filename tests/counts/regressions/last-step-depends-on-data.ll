; The irregular last step uses data from its own pass, not from the one that leaves.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @f(i32 noundef %n, ptr noundef %p) #0 {
entry:
  %n.addr = alloca i32, align 4
  %p.addr = alloca ptr, align 8
  %x = alloca i32, align 4
  %i = alloca i32, align 4
  %s = alloca i32, align 4
  %d = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store ptr %p, ptr %p.addr, align 8
  store i32 0, ptr %x, align 4
  store i32 0, ptr %i, align 4
  store i32 0, ptr %s, align 4
  br label %for.cond

for.cond:                                         ; preds = %cond.end, %entry
  %0 = load ptr, ptr %p.addr, align 8
  %1 = load i32, ptr %i, align 4
  %idxprom = sext i32 %1 to i64
  %arrayidx = getelementptr inbounds i8, ptr %0, i64 %idxprom
  %2 = load i8, ptr %arrayidx, align 1
  %conv = zext i8 %2 to i32
  store i32 %conv, ptr %d, align 4
  %3 = load i32, ptr %x, align 4
  %4 = load i32, ptr %n.addr, align 4
  %cmp = icmp sge i32 %3, %4
  br i1 %cmp, label %if.then, label %if.end

if.then:                                          ; preds = %for.cond
  br label %for.end

if.end:                                           ; preds = %for.cond
  %5 = load i32, ptr %x, align 4
  %add = add nsw i32 %5, 4
  %6 = load i32, ptr %n.addr, align 4
  %cmp2 = icmp slt i32 %add, %6
  br i1 %cmp2, label %cond.true, label %cond.false

cond.true:                                        ; preds = %if.end
  %7 = load i32, ptr %x, align 4
  %add4 = add nsw i32 %7, 4
  br label %cond.end

cond.false:                                       ; preds = %if.end
  %8 = load i32, ptr %n.addr, align 4
  %9 = load i32, ptr %d, align 4
  %add5 = add nsw i32 %8, %9
  br label %cond.end

cond.end:                                         ; preds = %cond.false, %cond.true
  %cond = phi i32 [ %add4, %cond.true ], [ %add5, %cond.false ]
  store i32 %cond, ptr %x, align 4
  %10 = load i32, ptr %i, align 4
  %inc = add nsw i32 %10, 1
  store i32 %inc, ptr %i, align 4
  br label %for.cond

for.end:                                          ; preds = %if.then
  store i32 0, ptr %j, align 4
  br label %for.cond6

for.cond6:                                        ; preds = %for.inc, %for.end
  %11 = load i32, ptr %j, align 4
  %12 = load i32, ptr %x, align 4
  %cmp7 = icmp slt i32 %11, %12
  br i1 %cmp7, label %for.body, label %for.end11

for.body:                                         ; preds = %for.cond6
  %13 = load i32, ptr %j, align 4
  %14 = load i32, ptr %s, align 4
  %add9 = add nsw i32 %14, %13
  store i32 %add9, ptr %s, align 4
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %15 = load i32, ptr %j, align 4
  %inc10 = add nsw i32 %15, 1
  store i32 %inc10, ptr %j, align 4
  br label %for.cond6, !llvm.loop !6

for.end11:                                        ; preds = %for.cond6
  %16 = load i32, ptr %s, align 4
  ret i32 %16
}

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!llvm.ident = !{!5}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{i32 7, !"frame-pointer", i32 2}
!5 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!6 = distinct !{!6, !7}
!7 = !{!"llvm.loop.mustprogress"}
