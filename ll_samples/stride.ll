; ModuleID = 'stride.c'
source_filename = "stride.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: write) uwtable
define dso_local void @clear_every(ptr noundef writeonly captures(none) %x, i32 noundef %n, i32 noundef %step) local_unnamed_addr #0 !dbg !12 {
entry:
  %cmp3.not = icmp eq i32 %n, 0, !dbg !15
  br i1 %cmp3.not, label %for.cond.cleanup, label %for.body, !dbg !16

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void, !dbg !17

for.body:                                         ; preds = %entry, %for.body
  %i.04 = phi i32 [ %add, %for.body ], [ 0, %entry ]
  %idxprom = zext i32 %i.04 to i64, !dbg !18
  %arrayidx = getelementptr inbounds nuw float, ptr %x, i64 %idxprom, !dbg !18
  store float 0.000000e+00, ptr %arrayidx, align 4, !dbg !19, !tbaa !20
  %add = add i32 %i.04, %step, !dbg !22
  %cmp = icmp ult i32 %add, %n, !dbg !23
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !dbg !24, !llvm.loop !25
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: write) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "stride.c", directory: ".", checksumkind: CSK_MD5, checksum: "fa5002a1da0b1e606ad9e14b6ad0f22a")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{!9, !9, i64 0}
!9 = !{!"int", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C/C++ TBAA"}
!12 = distinct !DISubprogram(name: "clear_every", scope: !1, file: !1, line: 2, type: !13, scopeLine: 2, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!13 = !DISubroutineType(types: !14)
!14 = !{}
!15 = !DILocation(line: 3, column: 26, scope: !12, atomGroup: 8, atomRank: 1)
!16 = !DILocation(line: 3, column: 3, scope: !12, atomGroup: 9, atomRank: 1)
!17 = !DILocation(line: 5, column: 1, scope: !12, atomGroup: 7, atomRank: 1)
!18 = !DILocation(line: 4, column: 5, scope: !12)
!19 = !DILocation(line: 4, column: 10, scope: !12, atomGroup: 4, atomRank: 1)
!20 = !{!21, !21, i64 0}
!21 = !{!"float", !10, i64 0}
!22 = !DILocation(line: 3, column: 33, scope: !12, atomGroup: 5, atomRank: 2)
!23 = !DILocation(line: 3, column: 26, scope: !12, atomGroup: 2, atomRank: 1)
!24 = !DILocation(line: 3, column: 3, scope: !12, atomGroup: 3, atomRank: 1)
!25 = distinct !{!25, !26, !27, !28, !29}
!26 = !DILocation(line: 3, column: 3, scope: !12)
!27 = !DILocation(line: 4, column: 12, scope: !12)
!28 = !{!"llvm.loop.mustprogress"}
!29 = !{!"llvm.loop.unroll.disable"}
