; ModuleID = 'tiles.c'
source_filename = "tiles.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @square_in_tiles(ptr noundef %x, i64 noundef %n) #0 !dbg !9 {
entry:
  %x.addr = alloca ptr, align 8
  %n.addr = alloca i64, align 8
  %start = alloca i64, align 8
  %i = alloca i64, align 8
  store ptr %x, ptr %x.addr, align 8
  store i64 %n, ptr %n.addr, align 8
  store i64 0, ptr %start, align 8, !dbg !12
  br label %for.cond, !dbg !13

for.cond:                                         ; preds = %for.inc6, %entry
  %0 = load i64, ptr %start, align 8, !dbg !14
  %1 = load i64, ptr %n.addr, align 8, !dbg !15
  %cmp = icmp slt i64 %0, %1, !dbg !16
  br i1 %cmp, label %for.body, label %for.end8, !dbg !17

for.body:                                         ; preds = %for.cond
  %2 = load i64, ptr %start, align 8, !dbg !18
  store i64 %2, ptr %i, align 8, !dbg !19
  br label %for.cond1, !dbg !20

for.cond1:                                        ; preds = %for.inc, %for.body
  %3 = load i64, ptr %i, align 8, !dbg !21
  %4 = load i64, ptr %start, align 8, !dbg !22
  %add = add nsw i64 %4, 32, !dbg !23
  %cmp2 = icmp slt i64 %3, %add, !dbg !24
  br i1 %cmp2, label %land.rhs, label %land.end, !dbg !25

land.rhs:                                         ; preds = %for.cond1
  %5 = load i64, ptr %i, align 8, !dbg !26
  %6 = load i64, ptr %n.addr, align 8, !dbg !27
  %cmp3 = icmp slt i64 %5, %6, !dbg !28
  br label %land.end

land.end:                                         ; preds = %land.rhs, %for.cond1
  %7 = phi i1 [ false, %for.cond1 ], [ %cmp3, %land.rhs ], !dbg !29
  br i1 %7, label %for.body4, label %for.end, !dbg !30

for.body4:                                        ; preds = %land.end
  %8 = load ptr, ptr %x.addr, align 8, !dbg !31
  %9 = load i64, ptr %i, align 8, !dbg !32
  %arrayidx = getelementptr inbounds double, ptr %8, i64 %9, !dbg !31
  %10 = load double, ptr %arrayidx, align 8, !dbg !31
  %11 = load ptr, ptr %x.addr, align 8, !dbg !33
  %12 = load i64, ptr %i, align 8, !dbg !34
  %arrayidx5 = getelementptr inbounds double, ptr %11, i64 %12, !dbg !33
  %13 = load double, ptr %arrayidx5, align 8, !dbg !35
  %mul = fmul double %13, %10, !dbg !35
  store double %mul, ptr %arrayidx5, align 8, !dbg !35
  br label %for.inc, !dbg !33

for.inc:                                          ; preds = %for.body4
  %14 = load i64, ptr %i, align 8, !dbg !36
  %inc = add nsw i64 %14, 1, !dbg !36
  store i64 %inc, ptr %i, align 8, !dbg !36
  br label %for.cond1, !dbg !30, !llvm.loop !37

for.end:                                          ; preds = %land.end
  br label %for.inc6, !dbg !38

for.inc6:                                         ; preds = %for.end
  %15 = load i64, ptr %start, align 8, !dbg !40
  %add7 = add nsw i64 %15, 32, !dbg !40
  store i64 %add7, ptr %start, align 8, !dbg !40
  br label %for.cond, !dbg !17, !llvm.loop !41

for.end8:                                         ; preds = %for.cond
  ret void, !dbg !42
}

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "tiles.c", directory: ".", checksumkind: CSK_MD5, checksum: "8b8f113816cad49c9476df1beaefe032")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = distinct !DISubprogram(name: "square_in_tiles", scope: !1, file: !1, line: 2, type: !10, scopeLine: 2, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!10 = !DISubroutineType(types: !11)
!11 = !{}
!12 = !DILocation(line: 3, column: 13, scope: !9)
!13 = !DILocation(line: 3, column: 8, scope: !9)
!14 = !DILocation(line: 3, column: 24, scope: !9)
!15 = !DILocation(line: 3, column: 32, scope: !9)
!16 = !DILocation(line: 3, column: 30, scope: !9)
!17 = !DILocation(line: 3, column: 3, scope: !9)
!18 = !DILocation(line: 4, column: 19, scope: !9)
!19 = !DILocation(line: 4, column: 15, scope: !9)
!20 = !DILocation(line: 4, column: 10, scope: !9)
!21 = !DILocation(line: 4, column: 26, scope: !9)
!22 = !DILocation(line: 4, column: 30, scope: !9)
!23 = !DILocation(line: 4, column: 36, scope: !9)
!24 = !DILocation(line: 4, column: 28, scope: !9)
!25 = !DILocation(line: 4, column: 41, scope: !9)
!26 = !DILocation(line: 4, column: 44, scope: !9)
!27 = !DILocation(line: 4, column: 48, scope: !9)
!28 = !DILocation(line: 4, column: 46, scope: !9)
!29 = !DILocation(line: 0, scope: !9)
!30 = !DILocation(line: 4, column: 5, scope: !9)
!31 = !DILocation(line: 5, column: 15, scope: !9)
!32 = !DILocation(line: 5, column: 17, scope: !9)
!33 = !DILocation(line: 5, column: 7, scope: !9)
!34 = !DILocation(line: 5, column: 9, scope: !9)
!35 = !DILocation(line: 5, column: 12, scope: !9)
!36 = !DILocation(line: 4, column: 52, scope: !9)
!37 = distinct !{!37, !30, !38, !39}
!38 = !DILocation(line: 5, column: 18, scope: !9)
!39 = !{!"llvm.loop.mustprogress"}
!40 = !DILocation(line: 3, column: 41, scope: !9)
!41 = distinct !{!41, !17, !38, !39}
!42 = !DILocation(line: 6, column: 1, scope: !9)
