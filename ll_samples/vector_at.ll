; ModuleID = 'vector_at.cpp'
source_filename = "vector_at.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@.str = private unnamed_addr constant [74 x i8] c"vector::_M_range_check: __n (which is %zu) >= this->size() (which is %zu)\00", align 1

; Function Attrs: mustprogress uwtable
define dso_local noundef double @_Z9sum_firstRKSt6vectorIdSaIdEEi(ptr noundef nonnull readonly align 8 captures(none) dereferenceable(24) %x, i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp5 = icmp sgt i32 %n, 0
  br i1 %cmp5, label %for.body.lr.ph, label %for.cond.cleanup

for.body.lr.ph:                                   ; preds = %entry
  %_M_finish.i.i.i = getelementptr inbounds nuw i8, ptr %x, i64 8
  %0 = load ptr, ptr %_M_finish.i.i.i, align 8, !tbaa !8
  %1 = load ptr, ptr %x, align 8, !tbaa !12
  %sub.ptr.lhs.cast.i.i.i = ptrtoint ptr %0 to i64
  %sub.ptr.rhs.cast.i.i.i = ptrtoint ptr %1 to i64
  %sub.ptr.sub.i.i.i = sub i64 %sub.ptr.lhs.cast.i.i.i, %sub.ptr.rhs.cast.i.i.i
  %sub.ptr.div.i.i.i = ashr exact i64 %sub.ptr.sub.i.i.i, 3
  %2 = zext nneg i32 %n to i64
  %3 = add nsw i32 %n, -1
  %4 = zext nneg i32 %3 to i64
  %.not.not = icmp ugt i64 %sub.ptr.div.i.i.i, %4
  br label %for.body

for.cond.cleanup:                                 ; preds = %_ZNKSt6vectorIdSaIdEE2atEm.exit, %entry
  %sum.0.lcssa = phi double [ 0.000000e+00, %entry ], [ %add, %_ZNKSt6vectorIdSaIdEE2atEm.exit ]
  ret double %sum.0.lcssa

for.body:                                         ; preds = %for.body.lr.ph, %_ZNKSt6vectorIdSaIdEE2atEm.exit
  %indvars.iv = phi i64 [ 0, %for.body.lr.ph ], [ %indvars.iv.next, %_ZNKSt6vectorIdSaIdEE2atEm.exit ]
  %sum.06 = phi double [ 0.000000e+00, %for.body.lr.ph ], [ %add, %_ZNKSt6vectorIdSaIdEE2atEm.exit ]
  br i1 %.not.not, label %_ZNKSt6vectorIdSaIdEE2atEm.exit, label %if.then.i.i

if.then.i.i:                                      ; preds = %for.body
  tail call void (ptr, ...) @_ZSt24__throw_out_of_range_fmtPKcz(ptr noundef nonnull @.str, i64 noundef %sub.ptr.div.i.i.i, i64 noundef %sub.ptr.div.i.i.i) #2
  unreachable

_ZNKSt6vectorIdSaIdEE2atEm.exit:                  ; preds = %for.body
  %add.ptr.i.i = getelementptr inbounds nuw double, ptr %1, i64 %indvars.iv
  %5 = load double, ptr %add.ptr.i.i, align 8, !tbaa !13
  %add = fadd double %sum.06, %5
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1
  %exitcond.not = icmp eq i64 %indvars.iv.next, %2
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body, !llvm.loop !15
}

; Function Attrs: noreturn
declare void @_ZSt24__throw_out_of_range_fmtPKcz(ptr noundef, ...) local_unnamed_addr #1

attributes #0 = { mustprogress uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { noreturn "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { noreturn }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C++ TBAA"}
!8 = !{!9, !10, i64 8}
!9 = !{!"_ZTSNSt12_Vector_baseIdSaIdEE17_Vector_impl_dataE", !10, i64 0, !10, i64 8, !10, i64 16}
!10 = !{!"p1 double", !11, i64 0}
!11 = !{!"any pointer", !6, i64 0}
!12 = !{!9, !10, i64 0}
!13 = !{!14, !14, i64 0}
!14 = !{!"double", !6, i64 0}
!15 = distinct !{!15, !16, !17}
!16 = !{!"llvm.loop.mustprogress"}
!17 = !{!"llvm.loop.unroll.disable"}
