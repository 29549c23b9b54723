; ModuleID = 'bounds_check.c'
source_filename = "bounds_check.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local double @checked_sum(ptr noundef %x, i32 noundef %n, i32 noundef %size) #0 !dbg !9 {
entry:
  %x.addr = alloca ptr, align 8
  %n.addr = alloca i32, align 4
  %size.addr = alloca i32, align 4
  %sum = alloca double, align 8
  %i = alloca i32, align 4
  store ptr %x, ptr %x.addr, align 8
    #dbg_declare(ptr %x.addr, !17, !DIExpression(), !18)
  store i32 %n, ptr %n.addr, align 4
    #dbg_declare(ptr %n.addr, !19, !DIExpression(), !20)
  store i32 %size, ptr %size.addr, align 4
    #dbg_declare(ptr %size.addr, !21, !DIExpression(), !22)
    #dbg_declare(ptr %sum, !23, !DIExpression(), !24)
  store double 0.000000e+00, ptr %sum, align 8, !dbg !24
    #dbg_declare(ptr %i, !25, !DIExpression(), !27)
  store i32 0, ptr %i, align 4, !dbg !27
  br label %for.cond, !dbg !28

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4, !dbg !29
  %1 = load i32, ptr %n.addr, align 4, !dbg !31
  %cmp = icmp slt i32 %0, %1, !dbg !32
  br i1 %cmp, label %for.body, label %for.end, !dbg !33

for.body:                                         ; preds = %for.cond
  %2 = load i32, ptr %i, align 4, !dbg !34
  %3 = load i32, ptr %size.addr, align 4, !dbg !37
  %cmp1 = icmp sge i32 %2, %3, !dbg !38
  br i1 %cmp1, label %if.then, label %if.end, !dbg !38

if.then:                                          ; preds = %for.body
  call void @exit(i32 noundef 1) #3, !dbg !39
  unreachable, !dbg !39

if.end:                                           ; preds = %for.body
  %4 = load ptr, ptr %x.addr, align 8, !dbg !40
  %5 = load i32, ptr %i, align 4, !dbg !41
  %idxprom = sext i32 %5 to i64, !dbg !40
  %arrayidx = getelementptr inbounds double, ptr %4, i64 %idxprom, !dbg !40
  %6 = load double, ptr %arrayidx, align 8, !dbg !40
  %7 = load ptr, ptr %x.addr, align 8, !dbg !42
  %8 = load i32, ptr %i, align 4, !dbg !43
  %idxprom2 = sext i32 %8 to i64, !dbg !42
  %arrayidx3 = getelementptr inbounds double, ptr %7, i64 %idxprom2, !dbg !42
  %9 = load double, ptr %arrayidx3, align 8, !dbg !42
  %10 = load double, ptr %sum, align 8, !dbg !44
  %11 = call double @llvm.fmuladd.f64(double %6, double %9, double %10), !dbg !44
  store double %11, ptr %sum, align 8, !dbg !44
  br label %for.inc, !dbg !45

for.inc:                                          ; preds = %if.end
  %12 = load i32, ptr %i, align 4, !dbg !46
  %inc = add nsw i32 %12, 1, !dbg !46
  store i32 %inc, ptr %i, align 4, !dbg !46
  br label %for.cond, !dbg !47, !llvm.loop !48

for.end:                                          ; preds = %for.cond
  %13 = load double, ptr %sum, align 8, !dbg !51
  ret double %13, !dbg !52
}

; Function Attrs: noreturn nounwind
declare void @exit(i32 noundef) #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #2

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { noreturn nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { noreturn nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "bounds_check.c", directory: ".", checksumkind: CSK_MD5, checksum: "d3c61a66330f6ecbbf6845b05b077b09")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = distinct !DISubprogram(name: "checked_sum", scope: !1, file: !1, line: 4, type: !10, scopeLine: 4, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !16)
!10 = !DISubroutineType(types: !11)
!11 = !{!12, !13, !15, !15}
!12 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !12)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !{}
!17 = !DILocalVariable(name: "x", arg: 1, scope: !9, file: !1, line: 4, type: !13)
!18 = !DILocation(line: 4, column: 34, scope: !9)
!19 = !DILocalVariable(name: "n", arg: 2, scope: !9, file: !1, line: 4, type: !15)
!20 = !DILocation(line: 4, column: 41, scope: !9)
!21 = !DILocalVariable(name: "size", arg: 3, scope: !9, file: !1, line: 4, type: !15)
!22 = !DILocation(line: 4, column: 48, scope: !9)
!23 = !DILocalVariable(name: "sum", scope: !9, file: !1, line: 5, type: !12)
!24 = !DILocation(line: 5, column: 10, scope: !9)
!25 = !DILocalVariable(name: "i", scope: !26, file: !1, line: 6, type: !15)
!26 = distinct !DILexicalBlock(scope: !9, file: !1, line: 6, column: 3)
!27 = !DILocation(line: 6, column: 12, scope: !26)
!28 = !DILocation(line: 6, column: 8, scope: !26)
!29 = !DILocation(line: 6, column: 19, scope: !30)
!30 = distinct !DILexicalBlock(scope: !26, file: !1, line: 6, column: 3)
!31 = !DILocation(line: 6, column: 23, scope: !30)
!32 = !DILocation(line: 6, column: 21, scope: !30)
!33 = !DILocation(line: 6, column: 3, scope: !26)
!34 = !DILocation(line: 7, column: 9, scope: !35)
!35 = distinct !DILexicalBlock(scope: !36, file: !1, line: 7, column: 9)
!36 = distinct !DILexicalBlock(scope: !30, file: !1, line: 6, column: 31)
!37 = !DILocation(line: 7, column: 14, scope: !35)
!38 = !DILocation(line: 7, column: 11, scope: !35)
!39 = !DILocation(line: 8, column: 7, scope: !35)
!40 = !DILocation(line: 9, column: 12, scope: !36)
!41 = !DILocation(line: 9, column: 14, scope: !36)
!42 = !DILocation(line: 9, column: 19, scope: !36)
!43 = !DILocation(line: 9, column: 21, scope: !36)
!44 = !DILocation(line: 9, column: 9, scope: !36)
!45 = !DILocation(line: 10, column: 3, scope: !36)
!46 = !DILocation(line: 6, column: 27, scope: !30)
!47 = !DILocation(line: 6, column: 3, scope: !30)
!48 = distinct !{!48, !33, !49, !50}
!49 = !DILocation(line: 10, column: 3, scope: !26)
!50 = !{!"llvm.loop.mustprogress"}
!51 = !DILocation(line: 11, column: 10, scope: !9)
!52 = !DILocation(line: 11, column: 3, scope: !9)
