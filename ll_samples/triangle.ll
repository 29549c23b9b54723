; ModuleID = 'triangle.c'
source_filename = "triangle.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree nounwind uwtable
define dso_local void @forward_substitute(ptr noalias noundef captures(none) %x, ptr noalias noundef readonly captures(none) %l, i64 noundef %n) local_unnamed_addr #0 !dbg !12 {
entry:
  %cmp43 = icmp sgt i64 %n, 0, !dbg !15
  br i1 %cmp43, label %for.body.lr.ph, label %for.cond.cleanup, !dbg !16

for.body.lr.ph:                                   ; preds = %entry
  %i.039 = add nuw i64 %n, 1
  br label %for.body, !dbg !16

for.cond.cleanup:                                 ; preds = %if.end, %entry
  ret void, !dbg !17

for.body:                                         ; preds = %for.body.lr.ph, %if.end
  %i.044 = phi i64 [ 0, %for.body.lr.ph ], [ %inc17, %if.end ]
  %arrayidx = getelementptr inbounds nuw double, ptr %x, i64 %i.044, !dbg !18
  %0 = load double, ptr %arrayidx, align 8, !dbg !19, !tbaa !20
  %cmp240.not = icmp eq i64 %i.044, 0, !dbg !22
  br i1 %cmp240.not, label %for.cond.cleanup3, label %for.body4.lr.ph, !dbg !23

for.body4.lr.ph:                                  ; preds = %for.body
  %mul = mul nuw nsw i64 %i.044, %n
  %1 = getelementptr double, ptr %l, i64 %mul
  br label %for.body4, !dbg !23

for.cond.cleanup3:                                ; preds = %for.body4, %for.body
  %rest.0.lcssa = phi double [ %0, %for.body ], [ %5, %for.body4 ], !dbg !24
  %add9 = mul i64 %i.044, %i.039, !dbg !25
  %arrayidx10 = getelementptr inbounds double, ptr %l, i64 %add9, !dbg !26
  %2 = load double, ptr %arrayidx10, align 8, !dbg !26, !tbaa !20
  %cmp11 = fcmp oeq double %2, 0.000000e+00, !dbg !27
  br i1 %cmp11, label %if.then, label %if.end, !dbg !28

for.body4:                                        ; preds = %for.body4.lr.ph, %for.body4
  %j.042 = phi i64 [ 0, %for.body4.lr.ph ], [ %inc, %for.body4 ]
  %rest.041 = phi double [ %0, %for.body4.lr.ph ], [ %5, %for.body4 ]
  %arrayidx5 = getelementptr double, ptr %1, i64 %j.042, !dbg !29
  %3 = load double, ptr %arrayidx5, align 8, !dbg !29, !tbaa !20
  %arrayidx6 = getelementptr inbounds nuw double, ptr %x, i64 %j.042, !dbg !30
  %4 = load double, ptr %arrayidx6, align 8, !dbg !30, !tbaa !20
  %neg = fneg double %3, !dbg !31
  %5 = tail call double @llvm.fmuladd.f64(double %neg, double %4, double %rest.041), !dbg !32
  %inc = add nuw nsw i64 %j.042, 1, !dbg !33
  %exitcond.not = icmp eq i64 %inc, %i.044, !dbg !34
  br i1 %exitcond.not, label %for.cond.cleanup3, label %for.body4, !dbg !35, !llvm.loop !36

if.then:                                          ; preds = %for.cond.cleanup3
  tail call void @abort() #3, !dbg !41
  unreachable, !dbg !41

if.end:                                           ; preds = %for.cond.cleanup3
  %div = fdiv double %rest.0.lcssa, %2, !dbg !42
  store double %div, ptr %arrayidx, align 8, !dbg !43, !tbaa !20
  %inc17 = add nuw nsw i64 %i.044, 1, !dbg !44
  %exitcond45.not = icmp eq i64 %inc17, %n, !dbg !45
  br i1 %exitcond45.not, label %for.cond.cleanup, label %for.body, !dbg !46, !llvm.loop !47
}

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #1

; Function Attrs: cold nofree noreturn nounwind
declare void @abort() local_unnamed_addr #2

attributes #0 = { nofree nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { cold nofree noreturn nounwind "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { noreturn nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "triangle.c", directory: ".", checksumkind: CSK_MD5, checksum: "9fb82efeeb8972225da84a0171622d4c")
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
!12 = distinct !DISubprogram(name: "forward_substitute", scope: !1, file: !1, line: 4, type: !13, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!13 = !DISubroutineType(types: !14)
!14 = !{}
!15 = !DILocation(line: 5, column: 22, scope: !12, atomGroup: 18, atomRank: 1)
!16 = !DILocation(line: 5, column: 3, scope: !12, atomGroup: 19, atomRank: 1)
!17 = !DILocation(line: 13, column: 1, scope: !12, atomGroup: 15, atomRank: 1)
!18 = !DILocation(line: 6, column: 19, scope: !12)
!19 = !DILocation(line: 6, column: 19, scope: !12, atomGroup: 4, atomRank: 2)
!20 = !{!21, !21, i64 0}
!21 = !{!"double", !10, i64 0}
!22 = !DILocation(line: 7, column: 24, scope: !12, atomGroup: 16, atomRank: 1)
!23 = !DILocation(line: 7, column: 5, scope: !12, atomGroup: 17, atomRank: 1)
!24 = !DILocation(line: 0, scope: !12)
!25 = !DILocation(line: 9, column: 17, scope: !12)
!26 = !DILocation(line: 9, column: 9, scope: !12)
!27 = !DILocation(line: 9, column: 22, scope: !12, atomGroup: 11, atomRank: 2)
!28 = !DILocation(line: 9, column: 22, scope: !12, atomGroup: 11, atomRank: 1)
!29 = !DILocation(line: 8, column: 15, scope: !12)
!30 = !DILocation(line: 8, column: 30, scope: !12)
!31 = !DILocation(line: 8, column: 12, scope: !12)
!32 = !DILocation(line: 8, column: 12, scope: !12, atomGroup: 8, atomRank: 2)
!33 = !DILocation(line: 7, column: 30, scope: !12, atomGroup: 9, atomRank: 2)
!34 = !DILocation(line: 7, column: 24, scope: !12, atomGroup: 6, atomRank: 1)
!35 = !DILocation(line: 7, column: 5, scope: !12, atomGroup: 7, atomRank: 1)
!36 = distinct !{!36, !37, !38, !39, !40}
!37 = !DILocation(line: 7, column: 5, scope: !12)
!38 = !DILocation(line: 8, column: 33, scope: !12)
!39 = !{!"llvm.loop.mustprogress"}
!40 = !{!"llvm.loop.unroll.disable"}
!41 = !DILocation(line: 10, column: 7, scope: !12)
!42 = !DILocation(line: 11, column: 17, scope: !12, atomGroup: 12, atomRank: 2)
!43 = !DILocation(line: 11, column: 10, scope: !12, atomGroup: 12, atomRank: 1)
!44 = !DILocation(line: 5, column: 28, scope: !12, atomGroup: 13, atomRank: 2)
!45 = !DILocation(line: 5, column: 22, scope: !12, atomGroup: 2, atomRank: 1)
!46 = !DILocation(line: 5, column: 3, scope: !12, atomGroup: 3, atomRank: 1)
!47 = distinct !{!47, !48, !49, !39, !40}
!48 = !DILocation(line: 5, column: 3, scope: !12)
!49 = !DILocation(line: 12, column: 3, scope: !12)
