; ModuleID = 'time_steps.c'
source_filename = "time_steps.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @diffuse(ptr noundef %u, i64 noundef %n, i64 noundef %steps) #0 !dbg !9 {
entry:
  %u.addr = alloca ptr, align 8
  %n.addr = alloca i64, align 8
  %steps.addr = alloca i64, align 8
  %t = alloca i64, align 8
  %i = alloca i64, align 8
  store ptr %u, ptr %u.addr, align 8
  store i64 %n, ptr %n.addr, align 8
  store i64 %steps, ptr %steps.addr, align 8
  store i64 0, ptr %t, align 8, !dbg !12
  br label %for.cond, !dbg !13

for.cond:                                         ; preds = %for.inc7, %entry
  %0 = load i64, ptr %t, align 8, !dbg !14
  %1 = load i64, ptr %steps.addr, align 8, !dbg !15
  %cmp = icmp slt i64 %0, %1, !dbg !16
  br i1 %cmp, label %for.body, label %for.end9, !dbg !17

for.body:                                         ; preds = %for.cond
  store i64 1, ptr %i, align 8, !dbg !18
  br label %for.cond1, !dbg !19

for.cond1:                                        ; preds = %for.inc, %for.body
  %2 = load i64, ptr %i, align 8, !dbg !20
  %3 = load i64, ptr %n.addr, align 8, !dbg !21
  %cmp2 = icmp slt i64 %2, %3, !dbg !22
  br i1 %cmp2, label %for.body3, label %for.end, !dbg !23

for.body3:                                        ; preds = %for.cond1
  %4 = load ptr, ptr %u.addr, align 8, !dbg !24
  %5 = load i64, ptr %i, align 8, !dbg !25
  %sub = sub nsw i64 %5, 1, !dbg !26
  %arrayidx = getelementptr inbounds double, ptr %4, i64 %sub, !dbg !24
  %6 = load double, ptr %arrayidx, align 8, !dbg !24
  %7 = load ptr, ptr %u.addr, align 8, !dbg !27
  %8 = load i64, ptr %i, align 8, !dbg !28
  %arrayidx4 = getelementptr inbounds double, ptr %7, i64 %8, !dbg !27
  %9 = load double, ptr %arrayidx4, align 8, !dbg !27
  %sub5 = fsub double %6, %9, !dbg !29
  %call = call double @sin(double noundef %sub5) #3, !dbg !30
  %10 = load ptr, ptr %u.addr, align 8, !dbg !31
  %11 = load i64, ptr %i, align 8, !dbg !32
  %arrayidx6 = getelementptr inbounds double, ptr %10, i64 %11, !dbg !31
  %12 = load double, ptr %arrayidx6, align 8, !dbg !33
  %13 = call double @llvm.fmuladd.f64(double 1.000000e-01, double %call, double %12), !dbg !33
  store double %13, ptr %arrayidx6, align 8, !dbg !33
  br label %for.inc, !dbg !31

for.inc:                                          ; preds = %for.body3
  %14 = load i64, ptr %i, align 8, !dbg !34
  %inc = add nsw i64 %14, 1, !dbg !34
  store i64 %inc, ptr %i, align 8, !dbg !34
  br label %for.cond1, !dbg !23, !llvm.loop !35

for.end:                                          ; preds = %for.cond1
  br label %for.inc7, !dbg !36

for.inc7:                                         ; preds = %for.end
  %15 = load i64, ptr %t, align 8, !dbg !38
  %inc8 = add nsw i64 %15, 1, !dbg !38
  store i64 %inc8, ptr %t, align 8, !dbg !38
  br label %for.cond, !dbg !17, !llvm.loop !39

for.end9:                                         ; preds = %for.cond
  ret void, !dbg !40
}

; Function Attrs: nounwind
declare double @sin(double noundef) #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #2

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "time_steps.c", directory: ".", checksumkind: CSK_MD5, checksum: "d3ec6ff654699c05a039f98fc4a18721")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = distinct !DISubprogram(name: "diffuse", scope: !1, file: !1, line: 4, type: !10, scopeLine: 4, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!10 = !DISubroutineType(types: !11)
!11 = !{}
!12 = !DILocation(line: 5, column: 13, scope: !9)
!13 = !DILocation(line: 5, column: 8, scope: !9)
!14 = !DILocation(line: 5, column: 20, scope: !9)
!15 = !DILocation(line: 5, column: 24, scope: !9)
!16 = !DILocation(line: 5, column: 22, scope: !9)
!17 = !DILocation(line: 5, column: 3, scope: !9)
!18 = !DILocation(line: 6, column: 15, scope: !9)
!19 = !DILocation(line: 6, column: 10, scope: !9)
!20 = !DILocation(line: 6, column: 22, scope: !9)
!21 = !DILocation(line: 6, column: 26, scope: !9)
!22 = !DILocation(line: 6, column: 24, scope: !9)
!23 = !DILocation(line: 6, column: 5, scope: !9)
!24 = !DILocation(line: 7, column: 25, scope: !9)
!25 = !DILocation(line: 7, column: 27, scope: !9)
!26 = !DILocation(line: 7, column: 29, scope: !9)
!27 = !DILocation(line: 7, column: 36, scope: !9)
!28 = !DILocation(line: 7, column: 38, scope: !9)
!29 = !DILocation(line: 7, column: 34, scope: !9)
!30 = !DILocation(line: 7, column: 21, scope: !9)
!31 = !DILocation(line: 7, column: 7, scope: !9)
!32 = !DILocation(line: 7, column: 9, scope: !9)
!33 = !DILocation(line: 7, column: 12, scope: !9)
!34 = !DILocation(line: 6, column: 30, scope: !9)
!35 = distinct !{!35, !23, !36, !37}
!36 = !DILocation(line: 7, column: 40, scope: !9)
!37 = !{!"llvm.loop.mustprogress"}
!38 = !DILocation(line: 5, column: 32, scope: !9)
!39 = distinct !{!39, !17, !36, !37}
!40 = !DILocation(line: 8, column: 1, scope: !9)
