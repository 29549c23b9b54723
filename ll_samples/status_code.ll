; ModuleID = 'status_code.c'
source_filename = "status_code.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @take_logs(ptr noundef %x, i32 noundef %n) #0 !dbg !9 {
entry:
  %retval = alloca i32, align 4
  %x.addr = alloca ptr, align 8
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store ptr %x, ptr %x.addr, align 8
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %i, align 4, !dbg !12
  br label %for.cond, !dbg !13

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4, !dbg !14
  %1 = load i32, ptr %n.addr, align 4, !dbg !15
  %cmp = icmp slt i32 %0, %1, !dbg !16
  br i1 %cmp, label %for.body, label %for.end, !dbg !17

for.body:                                         ; preds = %for.cond
  %2 = load ptr, ptr %x.addr, align 8, !dbg !18
  %3 = load i32, ptr %i, align 4, !dbg !19
  %idxprom = sext i32 %3 to i64, !dbg !18
  %arrayidx = getelementptr inbounds double, ptr %2, i64 %idxprom, !dbg !18
  %4 = load double, ptr %arrayidx, align 8, !dbg !18
  %cmp1 = fcmp ole double %4, 0.000000e+00, !dbg !20
  br i1 %cmp1, label %if.then, label %if.end, !dbg !20

if.then:                                          ; preds = %for.body
  store i32 -1, ptr %retval, align 4, !dbg !21
  br label %return, !dbg !21

if.end:                                           ; preds = %for.body
  %5 = load ptr, ptr %x.addr, align 8, !dbg !22
  %6 = load i32, ptr %i, align 4, !dbg !23
  %idxprom2 = sext i32 %6 to i64, !dbg !22
  %arrayidx3 = getelementptr inbounds double, ptr %5, i64 %idxprom2, !dbg !22
  %7 = load double, ptr %arrayidx3, align 8, !dbg !22
  %call = call double @log(double noundef %7) #2, !dbg !24
  %8 = load ptr, ptr %x.addr, align 8, !dbg !25
  %9 = load i32, ptr %i, align 4, !dbg !26
  %idxprom4 = sext i32 %9 to i64, !dbg !25
  %arrayidx5 = getelementptr inbounds double, ptr %8, i64 %idxprom4, !dbg !25
  store double %call, ptr %arrayidx5, align 8, !dbg !27
  br label %for.inc, !dbg !28

for.inc:                                          ; preds = %if.end
  %10 = load i32, ptr %i, align 4, !dbg !29
  %inc = add nsw i32 %10, 1, !dbg !29
  store i32 %inc, ptr %i, align 4, !dbg !29
  br label %for.cond, !dbg !17, !llvm.loop !30

for.end:                                          ; preds = %for.cond
  store i32 0, ptr %retval, align 4, !dbg !32
  br label %return, !dbg !32

return:                                           ; preds = %for.end, %if.then
  %11 = load i32, ptr %retval, align 4, !dbg !33
  ret i32 %11, !dbg !33
}

; Function Attrs: nounwind
declare double @log(double noundef) #1

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "status_code.c", directory: ".", checksumkind: CSK_MD5, checksum: "340400aa6f8b83367fcdd96763a489fb")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = distinct !DISubprogram(name: "take_logs", scope: !1, file: !1, line: 4, type: !10, scopeLine: 4, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!10 = !DISubroutineType(types: !11)
!11 = !{}
!12 = !DILocation(line: 5, column: 12, scope: !9)
!13 = !DILocation(line: 5, column: 8, scope: !9)
!14 = !DILocation(line: 5, column: 19, scope: !9)
!15 = !DILocation(line: 5, column: 23, scope: !9)
!16 = !DILocation(line: 5, column: 21, scope: !9)
!17 = !DILocation(line: 5, column: 3, scope: !9)
!18 = !DILocation(line: 6, column: 9, scope: !9)
!19 = !DILocation(line: 6, column: 11, scope: !9)
!20 = !DILocation(line: 6, column: 14, scope: !9)
!21 = !DILocation(line: 7, column: 7, scope: !9)
!22 = !DILocation(line: 8, column: 16, scope: !9)
!23 = !DILocation(line: 8, column: 18, scope: !9)
!24 = !DILocation(line: 8, column: 12, scope: !9)
!25 = !DILocation(line: 8, column: 5, scope: !9)
!26 = !DILocation(line: 8, column: 7, scope: !9)
!27 = !DILocation(line: 8, column: 10, scope: !9)
!28 = !DILocation(line: 9, column: 3, scope: !9)
!29 = !DILocation(line: 5, column: 27, scope: !9)
!30 = distinct !{!30, !17, !28, !31}
!31 = !{!"llvm.loop.mustprogress"}
!32 = !DILocation(line: 10, column: 3, scope: !9)
!33 = !DILocation(line: 11, column: 1, scope: !9)
