; ModuleID = 'search.c'
source_filename = "search.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i64 @lower_bound(ptr noundef %a, i64 noundef %n, i32 noundef %key) #0 !dbg !9 {
entry:
  %a.addr = alloca ptr, align 8
  %n.addr = alloca i64, align 8
  %key.addr = alloca i32, align 4
  %low = alloca i64, align 8
  %high = alloca i64, align 8
  %middle = alloca i64, align 8
  store ptr %a, ptr %a.addr, align 8
  store i64 %n, ptr %n.addr, align 8
  store i32 %key, ptr %key.addr, align 4
  store i64 0, ptr %low, align 8, !dbg !12
  %0 = load i64, ptr %n.addr, align 8, !dbg !13
  store i64 %0, ptr %high, align 8, !dbg !14
  br label %while.cond, !dbg !15

while.cond:                                       ; preds = %if.end, %entry
  %1 = load i64, ptr %low, align 8, !dbg !16
  %2 = load i64, ptr %high, align 8, !dbg !17
  %cmp = icmp slt i64 %1, %2, !dbg !18
  br i1 %cmp, label %while.body, label %while.end, !dbg !15

while.body:                                       ; preds = %while.cond
  %3 = load i64, ptr %low, align 8, !dbg !19
  %4 = load i64, ptr %high, align 8, !dbg !20
  %5 = load i64, ptr %low, align 8, !dbg !21
  %sub = sub nsw i64 %4, %5, !dbg !22
  %div = sdiv i64 %sub, 2, !dbg !23
  %add = add nsw i64 %3, %div, !dbg !24
  store i64 %add, ptr %middle, align 8, !dbg !25
  %6 = load ptr, ptr %a.addr, align 8, !dbg !26
  %7 = load i64, ptr %middle, align 8, !dbg !27
  %arrayidx = getelementptr inbounds i32, ptr %6, i64 %7, !dbg !26
  %8 = load i32, ptr %arrayidx, align 4, !dbg !26
  %9 = load i32, ptr %key.addr, align 4, !dbg !28
  %cmp1 = icmp slt i32 %8, %9, !dbg !29
  br i1 %cmp1, label %if.then, label %if.else, !dbg !29

if.then:                                          ; preds = %while.body
  %10 = load i64, ptr %middle, align 8, !dbg !30
  %add2 = add nsw i64 %10, 1, !dbg !31
  store i64 %add2, ptr %low, align 8, !dbg !32
  br label %if.end, !dbg !33

if.else:                                          ; preds = %while.body
  %11 = load i64, ptr %middle, align 8, !dbg !34
  store i64 %11, ptr %high, align 8, !dbg !35
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  br label %while.cond, !dbg !15, !llvm.loop !36

while.end:                                        ; preds = %while.cond
  %12 = load i64, ptr %low, align 8, !dbg !39
  ret i64 %12, !dbg !40
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i64 @length(ptr noundef %text) #0 !dbg !41 {
entry:
  %text.addr = alloca ptr, align 8
  %n = alloca i64, align 8
  store ptr %text, ptr %text.addr, align 8
  store i64 0, ptr %n, align 8, !dbg !42
  br label %while.cond, !dbg !43

while.cond:                                       ; preds = %while.body, %entry
  %0 = load ptr, ptr %text.addr, align 8, !dbg !44
  %1 = load i64, ptr %n, align 8, !dbg !45
  %arrayidx = getelementptr inbounds i8, ptr %0, i64 %1, !dbg !44
  %2 = load i8, ptr %arrayidx, align 1, !dbg !44
  %tobool = icmp ne i8 %2, 0, !dbg !43
  br i1 %tobool, label %while.body, label %while.end, !dbg !43

while.body:                                       ; preds = %while.cond
  %3 = load i64, ptr %n, align 8, !dbg !46
  %inc = add nsw i64 %3, 1, !dbg !46
  store i64 %inc, ptr %n, align 8, !dbg !46
  br label %while.cond, !dbg !43, !llvm.loop !47

while.end:                                        ; preds = %while.cond
  %4 = load i64, ptr %n, align 8, !dbg !48
  ret i64 %4, !dbg !49
}

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "search.c", directory: ".", checksumkind: CSK_MD5, checksum: "1d611c2e351db27390ce77c2af45d79f")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = distinct !DISubprogram(name: "lower_bound", scope: !1, file: !1, line: 2, type: !10, scopeLine: 2, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!10 = !DISubroutineType(types: !11)
!11 = !{}
!12 = !DILocation(line: 3, column: 8, scope: !9)
!13 = !DILocation(line: 3, column: 24, scope: !9)
!14 = !DILocation(line: 3, column: 17, scope: !9)
!15 = !DILocation(line: 4, column: 3, scope: !9)
!16 = !DILocation(line: 4, column: 10, scope: !9)
!17 = !DILocation(line: 4, column: 16, scope: !9)
!18 = !DILocation(line: 4, column: 14, scope: !9)
!19 = !DILocation(line: 5, column: 19, scope: !9)
!20 = !DILocation(line: 5, column: 26, scope: !9)
!21 = !DILocation(line: 5, column: 33, scope: !9)
!22 = !DILocation(line: 5, column: 31, scope: !9)
!23 = !DILocation(line: 5, column: 38, scope: !9)
!24 = !DILocation(line: 5, column: 23, scope: !9)
!25 = !DILocation(line: 5, column: 10, scope: !9)
!26 = !DILocation(line: 6, column: 9, scope: !9)
!27 = !DILocation(line: 6, column: 11, scope: !9)
!28 = !DILocation(line: 6, column: 21, scope: !9)
!29 = !DILocation(line: 6, column: 19, scope: !9)
!30 = !DILocation(line: 7, column: 13, scope: !9)
!31 = !DILocation(line: 7, column: 20, scope: !9)
!32 = !DILocation(line: 7, column: 11, scope: !9)
!33 = !DILocation(line: 7, column: 7, scope: !9)
!34 = !DILocation(line: 9, column: 14, scope: !9)
!35 = !DILocation(line: 9, column: 12, scope: !9)
!36 = distinct !{!36, !15, !37, !38}
!37 = !DILocation(line: 10, column: 3, scope: !9)
!38 = !{!"llvm.loop.mustprogress"}
!39 = !DILocation(line: 11, column: 10, scope: !9)
!40 = !DILocation(line: 11, column: 3, scope: !9)
!41 = distinct !DISubprogram(name: "length", scope: !1, file: !1, line: 15, type: !10, scopeLine: 15, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!42 = !DILocation(line: 16, column: 8, scope: !41)
!43 = !DILocation(line: 17, column: 3, scope: !41)
!44 = !DILocation(line: 17, column: 10, scope: !41)
!45 = !DILocation(line: 17, column: 15, scope: !41)
!46 = !DILocation(line: 18, column: 6, scope: !41)
!47 = distinct !{!47, !43, !46, !38}
!48 = !DILocation(line: 19, column: 10, scope: !41)
!49 = !DILocation(line: 19, column: 3, scope: !41)
