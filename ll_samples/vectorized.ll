; ModuleID = 'vectorized.c'
source_filename = "vectorized.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @scale(ptr noalias noundef writeonly captures(none) %y, ptr noalias noundef readonly captures(none) %x, i64 noundef %n, float noundef %factor) local_unnamed_addr #0 !dbg !12 {
entry:
  %cmp5 = icmp sgt i64 %n, 0, !dbg !15
  br i1 %cmp5, label %for.body.preheader, label %for.cond.cleanup, !dbg !16

for.body.preheader:                               ; preds = %entry
  %min.iters.check = icmp ult i64 %n, 8, !dbg !17
  br i1 %min.iters.check, label %for.body.preheader8, label %vector.ph, !dbg !17

vector.ph:                                        ; preds = %for.body.preheader
  %n.vec = and i64 %n, 9223372036854775800
  %broadcast.splatinsert = insertelement <4 x float> poison, float %factor, i64 0
  %broadcast.splat = shufflevector <4 x float> %broadcast.splatinsert, <4 x float> poison, <4 x i32> zeroinitializer
  br label %vector.body, !dbg !17

vector.body:                                      ; preds = %vector.body, %vector.ph
  %index = phi i64 [ 0, %vector.ph ], [ %index.next, %vector.body ], !dbg !18
  %0 = getelementptr inbounds nuw float, ptr %x, i64 %index, !dbg !19
  %1 = getelementptr inbounds nuw i8, ptr %0, i64 16, !dbg !19
  %wide.load = load <4 x float>, ptr %0, align 4, !dbg !19, !tbaa !20
  %wide.load7 = load <4 x float>, ptr %1, align 4, !dbg !19, !tbaa !20
  %2 = fmul <4 x float> %broadcast.splat, %wide.load, !dbg !22
  %3 = fmul <4 x float> %broadcast.splat, %wide.load7, !dbg !22
  %4 = getelementptr inbounds nuw float, ptr %y, i64 %index, !dbg !23
  %5 = getelementptr inbounds nuw i8, ptr %4, i64 16, !dbg !24
  store <4 x float> %2, ptr %4, align 4, !dbg !24, !tbaa !20
  store <4 x float> %3, ptr %5, align 4, !dbg !24, !tbaa !20
  %index.next = add nuw i64 %index, 8, !dbg !18
  %6 = icmp eq i64 %index.next, %n.vec, !dbg !25
  br i1 %6, label %middle.block, label %vector.body, !dbg !25, !llvm.loop !26

middle.block:                                     ; preds = %vector.body
  %cmp.n = icmp eq i64 %n, %n.vec, !dbg !25
  br i1 %cmp.n, label %for.cond.cleanup, label %for.body.preheader8, !dbg !25

for.body.preheader8:                              ; preds = %for.body.preheader, %middle.block
  %i.06.ph = phi i64 [ 0, %for.body.preheader ], [ %n.vec, %middle.block ]
  br label %for.body, !dbg !25

for.cond.cleanup:                                 ; preds = %for.body, %middle.block, %entry
  ret void, !dbg !30

for.body:                                         ; preds = %for.body.preheader8, %for.body
  %i.06 = phi i64 [ %inc, %for.body ], [ %i.06.ph, %for.body.preheader8 ]
  %arrayidx = getelementptr inbounds nuw float, ptr %x, i64 %i.06, !dbg !19
  %7 = load float, ptr %arrayidx, align 4, !dbg !19, !tbaa !20
  %mul = fmul float %factor, %7, !dbg !22
  %arrayidx1 = getelementptr inbounds nuw float, ptr %y, i64 %i.06, !dbg !23
  store float %mul, ptr %arrayidx1, align 4, !dbg !24, !tbaa !20
  %inc = add nuw nsw i64 %i.06, 1, !dbg !18
  %exitcond.not = icmp eq i64 %inc, %n, !dbg !31
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body, !dbg !25, !llvm.loop !32
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "vectorized.c", directory: ".", checksumkind: CSK_MD5, checksum: "2ce6b6404d6c80e0dc1f9fc90bf21a4b")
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
!12 = distinct !DISubprogram(name: "scale", scope: !1, file: !1, line: 2, type: !13, scopeLine: 2, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!13 = !DISubroutineType(types: !14)
!14 = !{}
!15 = !DILocation(line: 3, column: 22, scope: !12, atomGroup: 8, atomRank: 1)
!16 = !DILocation(line: 3, column: 3, scope: !12, atomGroup: 9, atomRank: 1)
!17 = !DILocation(line: 3, column: 3, scope: !12)
!18 = !DILocation(line: 3, column: 28, scope: !12, atomGroup: 5, atomRank: 2)
!19 = !DILocation(line: 4, column: 21, scope: !12)
!20 = !{!21, !21, i64 0}
!21 = !{!"float", !10, i64 0}
!22 = !DILocation(line: 4, column: 19, scope: !12, atomGroup: 4, atomRank: 2)
!23 = !DILocation(line: 4, column: 5, scope: !12)
!24 = !DILocation(line: 4, column: 10, scope: !12, atomGroup: 4, atomRank: 1)
!25 = !DILocation(line: 3, column: 3, scope: !12, atomGroup: 3, atomRank: 1)
!26 = distinct !{!26, !27, !28, !29}
!27 = !{!"llvm.loop.mustprogress"}
!28 = !{!"llvm.loop.isvectorized", i32 1}
!29 = !{!"llvm.loop.unroll.runtime.disable"}
!30 = !DILocation(line: 5, column: 1, scope: !12, atomGroup: 7, atomRank: 1)
!31 = !DILocation(line: 3, column: 22, scope: !12, atomGroup: 2, atomRank: 1)
!32 = distinct !{!32, !27, !29, !28}
