; ModuleID = 'worksharing.c'
source_filename = "worksharing.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.ident_t = type { i32, i32, i32, i32, ptr }

@0 = private unnamed_addr constant [23 x i8] c";unknown;unknown;0;0;;\00", align 1
@1 = private unnamed_addr constant %struct.ident_t { i32 0, i32 514, i32 0, i32 22, ptr @0 }, align 8
@2 = private unnamed_addr constant %struct.ident_t { i32 0, i32 2, i32 0, i32 22, ptr @0 }, align 8
@3 = private unnamed_addr constant %struct.ident_t { i32 0, i32 66, i32 0, i32 22, ptr @0 }, align 8

; Function Attrs: nounwind uwtable
define dso_local void @plain(i64 noundef %n) local_unnamed_addr #0 {
entry:
  %.omp.lb = alloca i64, align 8
  %.omp.ub = alloca i64, align 8
  %.omp.stride = alloca i64, align 8
  %.omp.is_last = alloca i32, align 4
  %0 = tail call i32 @__kmpc_global_thread_num(ptr nonnull @2)
  %cmp = icmp sgt i64 %n, 0
  br i1 %cmp, label %omp.precond.then, label %omp.precond.end

omp.precond.then:                                 ; preds = %entry
  %sub2 = add nsw i64 %n, -1
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.lb) #2
  store i64 0, ptr %.omp.lb, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.ub) #2
  store i64 %sub2, ptr %.omp.ub, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.stride) #2
  store i64 1, ptr %.omp.stride, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.is_last) #2
  store i32 0, ptr %.omp.is_last, align 4, !tbaa !6
  call void @__kmpc_for_static_init_8(ptr nonnull @1, i32 %0, i32 34, ptr nonnull %.omp.is_last, ptr nonnull %.omp.lb, ptr nonnull %.omp.ub, ptr nonnull %.omp.stride, i64 1, i64 1)
  %1 = load i64, ptr %.omp.ub, align 8, !tbaa !10
  %cond = call i64 @llvm.smin.i64(i64 %1, i64 %sub2)
  store i64 %cond, ptr %.omp.ub, align 8, !tbaa !10
  %2 = load i64, ptr %.omp.lb, align 8, !tbaa !10
  %cmp5.not12 = icmp sgt i64 %2, %cond
  br i1 %cmp5.not12, label %omp.loop.exit, label %omp.inner.for.body

omp.inner.for.body:                               ; preds = %omp.precond.then, %omp.inner.for.body
  %.omp.iv.013 = phi i64 [ %add6, %omp.inner.for.body ], [ %2, %omp.precond.then ]
  call void @work(i64 noundef %.omp.iv.013) #2
  %add6 = add nsw i64 %.omp.iv.013, 1
  %3 = load i64, ptr %.omp.ub, align 8, !tbaa !10
  %cmp5.not.not = icmp slt i64 %.omp.iv.013, %3
  br i1 %cmp5.not.not, label %omp.inner.for.body, label %omp.loop.exit

omp.loop.exit:                                    ; preds = %omp.inner.for.body, %omp.precond.then
  call void @__kmpc_for_static_fini(ptr nonnull @1, i32 %0)
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.is_last) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.stride) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.ub) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.lb) #2
  br label %omp.precond.end

omp.precond.end:                                  ; preds = %omp.loop.exit, %entry
  call void @__kmpc_barrier(ptr nonnull @3, i32 %0)
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

; Function Attrs: nounwind
declare i32 @__kmpc_global_thread_num(ptr) local_unnamed_addr #2

; Function Attrs: nounwind
declare void @__kmpc_for_static_init_8(ptr, i32, i32, ptr, ptr, ptr, ptr, i64, i64) local_unnamed_addr #2

declare void @work(i64 noundef) local_unnamed_addr #3

; Function Attrs: nounwind
declare void @__kmpc_for_static_fini(ptr, i32) local_unnamed_addr #2

; Function Attrs: convergent nounwind
declare void @__kmpc_barrier(ptr, i32) local_unnamed_addr #4

; Function Attrs: nounwind uwtable
define dso_local void @stepped(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %.omp.lb = alloca i32, align 4
  %.omp.ub = alloca i32, align 4
  %.omp.stride = alloca i32, align 4
  %.omp.is_last = alloca i32, align 4
  %0 = tail call i32 @__kmpc_global_thread_num(ptr nonnull @2)
  %cmp.not = icmp eq i32 %n, 0
  br i1 %cmp.not, label %omp.precond.end, label %omp.precond.then

omp.precond.then:                                 ; preds = %entry
  %sub = add i32 %n, 2
  %div = udiv i32 %sub, 3
  %sub2 = add nsw i32 %div, -1
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.lb) #2
  store i32 0, ptr %.omp.lb, align 4, !tbaa !6
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.ub) #2
  store i32 %sub2, ptr %.omp.ub, align 4, !tbaa !6
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.stride) #2
  store i32 1, ptr %.omp.stride, align 4, !tbaa !6
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.is_last) #2
  store i32 0, ptr %.omp.is_last, align 4, !tbaa !6
  call void @__kmpc_for_static_init_4u(ptr nonnull @1, i32 %0, i32 34, ptr nonnull %.omp.is_last, ptr nonnull %.omp.lb, ptr nonnull %.omp.ub, ptr nonnull %.omp.stride, i32 1, i32 1)
  %1 = load i32, ptr %.omp.ub, align 4, !tbaa !6
  %cond = call i32 @llvm.umin.i32(i32 %1, i32 %sub2)
  store i32 %cond, ptr %.omp.ub, align 4, !tbaa !6
  %2 = load i32, ptr %.omp.lb, align 4, !tbaa !6
  %add13 = add i32 %cond, 1
  %cmp514 = icmp ult i32 %2, %add13
  br i1 %cmp514, label %omp.inner.for.body.preheader, label %omp.loop.exit

omp.inner.for.body.preheader:                     ; preds = %omp.precond.then
  %3 = zext i32 %2 to i64
  br label %omp.inner.for.body

omp.inner.for.body:                               ; preds = %omp.inner.for.body.preheader, %omp.inner.for.body
  %indvars.iv = phi i64 [ %3, %omp.inner.for.body.preheader ], [ %indvars.iv.next, %omp.inner.for.body ]
  %mul = mul nuw nsw i64 %indvars.iv, 3
  %conv = and i64 %mul, 4294967295
  call void @work(i64 noundef %conv) #2
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1
  %4 = load i32, ptr %.omp.ub, align 4, !tbaa !6
  %add = add i32 %4, 1
  %5 = zext i32 %add to i64
  %cmp5 = icmp samesign ult i64 %indvars.iv.next, %5
  br i1 %cmp5, label %omp.inner.for.body, label %omp.loop.exit

omp.loop.exit:                                    ; preds = %omp.inner.for.body, %omp.precond.then
  call void @__kmpc_for_static_fini(ptr nonnull @1, i32 %0)
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.is_last) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.stride) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.ub) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.lb) #2
  br label %omp.precond.end

omp.precond.end:                                  ; preds = %omp.loop.exit, %entry
  call void @__kmpc_barrier(ptr nonnull @3, i32 %0)
  ret void
}

; Function Attrs: nounwind
declare void @__kmpc_for_static_init_4u(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32) local_unnamed_addr #2

; Function Attrs: nounwind uwtable
define dso_local void @nested(i64 noundef %n) local_unnamed_addr #0 {
entry:
  %.omp.lb = alloca i64, align 8
  %.omp.ub = alloca i64, align 8
  %.omp.stride = alloca i64, align 8
  %.omp.is_last = alloca i32, align 4
  %0 = tail call i32 @__kmpc_global_thread_num(ptr nonnull @2)
  %cmp = icmp sgt i64 %n, 0
  br i1 %cmp, label %omp.precond.then, label %omp.precond.end

omp.precond.then:                                 ; preds = %entry
  %sub2 = add nsw i64 %n, -1
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.lb) #2
  store i64 0, ptr %.omp.lb, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.ub) #2
  store i64 %sub2, ptr %.omp.ub, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.stride) #2
  store i64 1, ptr %.omp.stride, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.is_last) #2
  store i32 0, ptr %.omp.is_last, align 4, !tbaa !6
  call void @__kmpc_for_static_init_8(ptr nonnull @1, i32 %0, i32 34, ptr nonnull %.omp.is_last, ptr nonnull %.omp.lb, ptr nonnull %.omp.ub, ptr nonnull %.omp.stride, i64 1, i64 1)
  %1 = load i64, ptr %.omp.ub, align 8, !tbaa !10
  %cond = call i64 @llvm.smin.i64(i64 %1, i64 %sub2)
  store i64 %cond, ptr %.omp.ub, align 8, !tbaa !10
  %2 = load i64, ptr %.omp.lb, align 8, !tbaa !10
  %cmp5.not18 = icmp sgt i64 %2, %cond
  br i1 %cmp5.not18, label %omp.loop.exit, label %for.body.preheader

for.body.preheader:                               ; preds = %omp.precond.then, %for.cond.cleanup
  %.omp.iv.019 = phi i64 [ %add7, %for.cond.cleanup ], [ %2, %omp.precond.then ]
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.body
  %.pre = load i64, ptr %.omp.ub, align 8, !tbaa !10
  %add7 = add nsw i64 %.omp.iv.019, 1
  %cmp5.not.not = icmp slt i64 %.omp.iv.019, %.pre
  br i1 %cmp5.not.not, label %for.body.preheader, label %omp.loop.exit

for.body:                                         ; preds = %for.body.preheader, %for.body
  %j.017 = phi i64 [ %inc, %for.body ], [ 0, %for.body.preheader ]
  call void @work(i64 noundef %j.017) #2
  %inc = add nuw nsw i64 %j.017, 1
  %exitcond.not = icmp eq i64 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body, !llvm.loop !12

omp.loop.exit:                                    ; preds = %for.cond.cleanup, %omp.precond.then
  call void @__kmpc_for_static_fini(ptr nonnull @1, i32 %0)
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.is_last) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.stride) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.ub) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.lb) #2
  br label %omp.precond.end

omp.precond.end:                                  ; preds = %omp.loop.exit, %entry
  call void @__kmpc_barrier(ptr nonnull @3, i32 %0)
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @chunked(i64 noundef %n) local_unnamed_addr #0 {
entry:
  %.omp.lb = alloca i64, align 8
  %.omp.ub = alloca i64, align 8
  %.omp.stride = alloca i64, align 8
  %.omp.is_last = alloca i32, align 4
  %0 = tail call i32 @__kmpc_global_thread_num(ptr nonnull @2)
  %sub2 = add nsw i64 %n, -1
  %cmp = icmp sgt i64 %n, 0
  br i1 %cmp, label %omp.precond.then, label %omp.precond.end

omp.precond.then:                                 ; preds = %entry
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.lb) #2
  store i64 0, ptr %.omp.lb, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.ub) #2
  store i64 %sub2, ptr %.omp.ub, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.stride) #2
  store i64 1, ptr %.omp.stride, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.is_last) #2
  store i32 0, ptr %.omp.is_last, align 4, !tbaa !6
  call void @__kmpc_for_static_init_8(ptr nonnull @1, i32 %0, i32 33, ptr nonnull %.omp.is_last, ptr nonnull %.omp.lb, ptr nonnull %.omp.ub, ptr nonnull %.omp.stride, i64 1, i64 4)
  %1 = load i64, ptr %.omp.ub, align 8, !tbaa !10
  %cond18 = call i64 @llvm.smin.i64(i64 %1, i64 %sub2)
  store i64 %cond18, ptr %.omp.ub, align 8, !tbaa !10
  %2 = load i64, ptr %.omp.lb, align 8, !tbaa !10
  %cmp5.not19 = icmp sgt i64 %2, %cond18
  br i1 %cmp5.not19, label %omp.dispatch.end, label %omp.inner.for.cond.preheader

omp.inner.for.cond.preheader:                     ; preds = %omp.precond.then, %omp.dispatch.inc
  %3 = phi i64 [ %cond, %omp.dispatch.inc ], [ %cond18, %omp.precond.then ]
  %4 = phi i64 [ %add8, %omp.dispatch.inc ], [ %2, %omp.precond.then ]
  %cmp6.not16 = icmp sgt i64 %4, %3
  br i1 %cmp6.not16, label %omp.dispatch.inc, label %omp.inner.for.body

omp.inner.for.body:                               ; preds = %omp.inner.for.cond.preheader, %omp.inner.for.body
  %.omp.iv.017 = phi i64 [ %add7, %omp.inner.for.body ], [ %4, %omp.inner.for.cond.preheader ]
  call void @work(i64 noundef %.omp.iv.017) #2
  %add7 = add nsw i64 %.omp.iv.017, 1
  %5 = load i64, ptr %.omp.ub, align 8, !tbaa !10
  %cmp6.not.not = icmp slt i64 %.omp.iv.017, %5
  br i1 %cmp6.not.not, label %omp.inner.for.body, label %omp.dispatch.inc.loopexit

omp.dispatch.inc.loopexit:                        ; preds = %omp.inner.for.body
  %.pre = load i64, ptr %.omp.lb, align 8, !tbaa !10
  br label %omp.dispatch.inc

omp.dispatch.inc:                                 ; preds = %omp.dispatch.inc.loopexit, %omp.inner.for.cond.preheader
  %6 = phi i64 [ %4, %omp.inner.for.cond.preheader ], [ %.pre, %omp.dispatch.inc.loopexit ]
  %.lcssa = phi i64 [ %3, %omp.inner.for.cond.preheader ], [ %5, %omp.dispatch.inc.loopexit ]
  %7 = load i64, ptr %.omp.stride, align 8, !tbaa !10
  %add8 = add nsw i64 %7, %6
  store i64 %add8, ptr %.omp.lb, align 8, !tbaa !10
  %add9 = add nsw i64 %7, %.lcssa
  %cond = call i64 @llvm.smin.i64(i64 %add9, i64 %sub2)
  store i64 %cond, ptr %.omp.ub, align 8, !tbaa !10
  %cmp5.not = icmp sgt i64 %add8, %cond
  br i1 %cmp5.not, label %omp.dispatch.end, label %omp.inner.for.cond.preheader

omp.dispatch.end:                                 ; preds = %omp.dispatch.inc, %omp.precond.then
  call void @__kmpc_for_static_fini(ptr nonnull @1, i32 %0)
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.is_last) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.stride) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.ub) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.lb) #2
  br label %omp.precond.end

omp.precond.end:                                  ; preds = %omp.dispatch.end, %entry
  call void @__kmpc_barrier(ptr nonnull @3, i32 %0)
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @vectorised(ptr noalias noundef captures(none) %x, i64 noundef %n) local_unnamed_addr #0 {
entry:
  %.omp.lb = alloca i64, align 8
  %.omp.ub = alloca i64, align 8
  %.omp.stride = alloca i64, align 8
  %.omp.is_last = alloca i32, align 4
  %0 = tail call i32 @__kmpc_global_thread_num(ptr nonnull @2)
  %cmp = icmp sgt i64 %n, 0
  br i1 %cmp, label %omp.precond.then, label %omp.precond.end

omp.precond.then:                                 ; preds = %entry
  %sub2 = add nsw i64 %n, -1
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.lb) #2
  store i64 0, ptr %.omp.lb, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.ub) #2
  store i64 %sub2, ptr %.omp.ub, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.stride) #2
  store i64 1, ptr %.omp.stride, align 8, !tbaa !10
  call void @llvm.lifetime.start.p0(ptr nonnull %.omp.is_last) #2
  store i32 0, ptr %.omp.is_last, align 4, !tbaa !6
  call void @__kmpc_for_static_init_8(ptr nonnull @1, i32 %0, i32 34, ptr nonnull %.omp.is_last, ptr nonnull %.omp.lb, ptr nonnull %.omp.ub, ptr nonnull %.omp.stride, i64 1, i64 1)
  %1 = load i64, ptr %.omp.ub, align 8, !tbaa !10
  %cond = call i64 @llvm.smin.i64(i64 %1, i64 %sub2)
  store i64 %cond, ptr %.omp.ub, align 8, !tbaa !10
  %2 = load i64, ptr %.omp.lb, align 8, !tbaa !10
  %cmp5.not13 = icmp sgt i64 %2, %cond
  br i1 %cmp5.not13, label %omp.loop.exit, label %omp.inner.for.body.preheader

omp.inner.for.body.preheader:                     ; preds = %omp.precond.then
  %3 = add i64 %cond, 1
  %4 = sub i64 %3, %2
  %min.iters.check = icmp ult i64 %4, 4
  br i1 %min.iters.check, label %omp.inner.for.body.preheader15, label %vector.ph

vector.ph:                                        ; preds = %omp.inner.for.body.preheader
  %n.vec = and i64 %4, -4
  %5 = add i64 %2, %n.vec
  %6 = getelementptr float, ptr %x, i64 %2
  br label %vector.body

vector.body:                                      ; preds = %vector.body, %vector.ph
  %index = phi i64 [ 0, %vector.ph ], [ %index.next, %vector.body ]
  %7 = getelementptr float, ptr %6, i64 %index
  %wide.load = load <4 x float>, ptr %7, align 4, !tbaa !15
  %8 = fmul <4 x float> %wide.load, splat (float 2.000000e+00)
  store <4 x float> %8, ptr %7, align 4, !tbaa !15
  %index.next = add nuw i64 %index, 4
  %9 = icmp eq i64 %index.next, %n.vec
  br i1 %9, label %middle.block, label %vector.body, !llvm.loop !17

middle.block:                                     ; preds = %vector.body
  %cmp.n = icmp eq i64 %4, %n.vec
  br i1 %cmp.n, label %omp.loop.exit, label %omp.inner.for.body.preheader15

omp.inner.for.body.preheader15:                   ; preds = %omp.inner.for.body.preheader, %middle.block
  %.omp.iv.014.ph = phi i64 [ %2, %omp.inner.for.body.preheader ], [ %5, %middle.block ]
  br label %omp.inner.for.body

omp.inner.for.body:                               ; preds = %omp.inner.for.body.preheader15, %omp.inner.for.body
  %.omp.iv.014 = phi i64 [ %add7, %omp.inner.for.body ], [ %.omp.iv.014.ph, %omp.inner.for.body.preheader15 ]
  %arrayidx = getelementptr inbounds float, ptr %x, i64 %.omp.iv.014
  %10 = load float, ptr %arrayidx, align 4, !tbaa !15
  %mul6 = fmul float %10, 2.000000e+00
  store float %mul6, ptr %arrayidx, align 4, !tbaa !15
  %add7 = add i64 %.omp.iv.014, 1
  %exitcond.not = icmp eq i64 %.omp.iv.014, %cond
  br i1 %exitcond.not, label %omp.loop.exit, label %omp.inner.for.body, !llvm.loop !20

omp.loop.exit:                                    ; preds = %omp.inner.for.body, %middle.block, %omp.precond.then
  call void @__kmpc_for_static_fini(ptr nonnull @1, i32 %0)
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.is_last) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.stride) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.ub) #2
  call void @llvm.lifetime.end.p0(ptr nonnull %.omp.lb) #2
  br label %omp.precond.end

omp.precond.end:                                  ; preds = %omp.loop.exit, %entry
  call void @__kmpc_barrier(ptr nonnull @3, i32 %0)
  ret void
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.smin.i64(i64, i64) #5

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.umin.i32(i32, i32) #5

attributes #0 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nounwind }
attributes #3 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #4 = { convergent nounwind }
attributes #5 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!llvm.errno.tbaa = !{!6}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 7, !"openmp", i32 51}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 7, !"PIE Level", i32 2}
!4 = !{i32 7, !"uwtable", i32 2}
!6 = !{!7, !7, i64 0}
!7 = !{!"int", !8, i64 0}
!8 = !{!"omnipotent char", !9, i64 0}
!9 = !{!"Simple C/C++ TBAA"}
!10 = !{!11, !11, i64 0}
!11 = !{!"long", !8, i64 0}
!12 = distinct !{!12, !13, !14}
!13 = !{!"llvm.loop.mustprogress"}
!14 = !{!"llvm.loop.unroll.disable"}
!15 = !{!16, !16, i64 0}
!16 = !{!"float", !8, i64 0}
!17 = distinct !{!17, !18, !19}
!18 = !{!"llvm.loop.isvectorized", i32 1}
!19 = !{!"llvm.loop.unroll.runtime.disable"}
!20 = distinct !{!20, !19, !18}
