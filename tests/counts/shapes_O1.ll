; ModuleID = 'shapes.c'
source_filename = "shapes.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nounwind uwtable
define dso_local void @doubling(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp2 = icmp ugt i32 %n, 1
  br i1 %cmp2, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %i.03 = phi i32 [ %shl, %for.body ], [ 1, %entry ]
  tail call void @work() #3
  %shl = shl i32 %i.03, 1
  %cmp = icmp ult i32 %shl, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !9
}

declare void @work() local_unnamed_addr #1

; Function Attrs: nounwind uwtable
define dso_local void @signed_digits(i32 noundef %n) local_unnamed_addr #0 {
entry:
  br label %do.body

do.body:                                          ; preds = %do.body, %entry
  %n.addr.0 = phi i32 [ %n, %entry ], [ %div, %do.body ]
  tail call void @work() #3
  %div = sdiv i32 %n.addr.0, 10
  %n.addr.0.off = add i32 %n.addr.0, 9
  %cmp.not = icmp ult i32 %n.addr.0.off, 19
  br i1 %cmp.not, label %do.end, label %do.body, !llvm.loop !12

do.end:                                           ; preds = %do.body
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @shifted_out(i32 noundef %x) local_unnamed_addr #0 {
entry:
  %tobool.not2 = icmp eq i32 %x, 0
  br i1 %tobool.not2, label %for.end, label %for.body

for.body:                                         ; preds = %entry, %for.body
  %x.addr.03 = phi i32 [ %shl, %for.body ], [ %x, %entry ]
  tail call void @work() #3
  %shl = shl i32 %x.addr.03, 1
  %tobool.not = icmp eq i32 %shl, 0
  br i1 %tobool.not, label %for.end, label %for.body, !llvm.loop !13

for.end:                                          ; preds = %for.body, %entry
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @halve_upward(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp3 = icmp sgt i32 %n, 1
  br i1 %cmp3, label %while.body, label %while.end

while.body:                                       ; preds = %entry, %while.body
  %n.addr.04 = phi i32 [ %div2, %while.body ], [ %n, %entry ]
  %add = add nuw nsw i32 %n.addr.04, 1
  %div2 = lshr i32 %add, 1
  tail call void @work() #3
  %cmp = icmp samesign ugt i32 %n.addr.04, 2
  br i1 %cmp, label %while.body, label %while.end, !llvm.loop !14

while.end:                                        ; preds = %while.body, %entry
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @triangular(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp2 = icmp sgt i32 %n, 0
  br i1 %cmp2, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %s.04 = phi i32 [ %add, %for.body ], [ 0, %entry ]
  %i.03 = phi i32 [ %inc, %for.body ], [ 1, %entry ]
  tail call void @work() #3
  %inc = add nuw nsw i32 %i.03, 1
  %add = add nuw nsw i32 %s.04, %i.03
  %cmp = icmp slt i32 %add, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !15
}

; Function Attrs: nounwind uwtable
define dso_local void @trial_division(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp.not3 = icmp slt i32 %n, 1
  br i1 %cmp.not3, label %for.cond.cleanup, label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %i.04 = phi i32 [ %inc, %for.body ], [ 1, %entry ]
  tail call void @work() #3
  %inc = add nuw nsw i32 %i.04, 1
  %div = udiv i32 %n, %inc
  %cmp.not.not = icmp samesign ult i32 %i.04, %div
  br i1 %cmp.not.not, label %for.body, label %for.cond.cleanup, !llvm.loop !16
}

; Function Attrs: nounwind uwtable
define dso_local void @cube(i64 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp5 = icmp sgt i64 %n, 0
  br i1 %cmp5, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %i.06 = phi i64 [ %inc, %for.body ], [ 0, %entry ]
  tail call void @work() #3
  %inc = add nuw nsw i64 %i.06, 1
  %mul = mul nuw nsw i64 %inc, %inc
  %mul1 = mul nuw nsw i64 %mul, %inc
  %cmp = icmp slt i64 %mul1, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !17
}

; Function Attrs: nounwind uwtable
define dso_local void @float_steps() local_unnamed_addr #0 {
entry:
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.body
  ret void

for.body:                                         ; preds = %entry, %for.body
  %t.02 = phi double [ 0.000000e+00, %entry ], [ %add, %for.body ]
  tail call void @work() #3
  %add = fadd double %t.02, 1.000000e-01
  %cmp = fcmp olt double %add, 1.000000e+00
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !18
}

; Function Attrs: nounwind uwtable
define dso_local void @ring(i32 noundef %head, i32 noundef %tail) local_unnamed_addr #0 {
entry:
  %cmp.not2 = icmp eq i32 %head, %tail
  br i1 %cmp.not2, label %while.end, label %while.body

while.body:                                       ; preds = %entry, %while.body
  %head.addr.03 = phi i32 [ %rem, %while.body ], [ %head, %entry ]
  %add = add i32 %head.addr.03, 1
  %rem = and i32 %add, 15
  tail call void @work() #3
  %cmp.not = icmp eq i32 %rem, %tail
  br i1 %cmp.not, label %while.end, label %while.body, !llvm.loop !19

while.end:                                        ; preds = %while.body, %entry
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @wrap_below_zero(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp4.not = icmp eq i32 %n, 0
  br i1 %cmp4.not, label %for.cond.cleanup, label %for.body.preheader

for.body.preheader:                               ; preds = %entry
  %i.03 = add i32 %n, -1
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %for.body.preheader, %for.body
  %i.05 = phi i32 [ %i.0, %for.body ], [ %i.03, %for.body.preheader ]
  tail call void @work() #3
  %i.0 = add i32 %i.05, -1
  %cmp = icmp ult i32 %i.0, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !20
}

; Function Attrs: nounwind uwtable
define dso_local void @saturating(i8 noundef zeroext %n) local_unnamed_addr #0 {
entry:
  %conv1 = zext i8 %n to i32
  %cmp10.not = icmp eq i8 %n, 0
  br i1 %cmp10.not, label %for.cond.cleanup, label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %conv11 = phi i32 [ %cond, %for.body ], [ 0, %entry ]
  tail call void @work() #3
  %0 = tail call i32 @llvm.umin.i32(i32 %conv11, i32 250)
  %cond = add nuw nsw i32 %0, 5
  %cmp = icmp samesign ult i32 %cond, %conv1
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !21
}

; Function Attrs: nounwind uwtable
define dso_local void @done_flag(i32 noundef %n) local_unnamed_addr #0 {
entry:
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.body
  ret void

for.body:                                         ; preds = %entry, %for.body
  %i.02 = phi i32 [ 0, %entry ], [ %inc, %for.body ]
  %done.01 = phi i32 [ 0, %entry ], [ %spec.select, %for.body ]
  %inc = add nuw nsw i32 %i.02, 1
  %cmp.not = icmp slt i32 %inc, %n
  %spec.select = select i1 %cmp.not, i32 %done.01, i32 1
  tail call void @work() #3
  %tobool.not = icmp eq i32 %spec.select, 0
  br i1 %tobool.not, label %for.body, label %for.cond.cleanup, !llvm.loop !22
}

; Function Attrs: nounwind uwtable
define dso_local void @raster(i32 noundef %rows, i32 noundef %columns) local_unnamed_addr #0 {
entry:
  %cmp5 = icmp sgt i32 %rows, 0
  br i1 %cmp5, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %j.07 = phi i32 [ %spec.select4, %for.body ], [ 0, %entry ]
  %i.06 = phi i32 [ %spec.select, %for.body ], [ 0, %entry ]
  %inc = add nsw i32 %j.07, 1
  %cmp1.not = icmp sge i32 %inc, %columns
  %inc2 = zext i1 %cmp1.not to i32
  %spec.select = add nuw nsw i32 %i.06, %inc2
  %spec.select4 = select i1 %cmp1.not, i32 0, i32 %inc
  tail call void @work() #3
  %cmp = icmp slt i32 %spec.select, %rows
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !23
}

; Function Attrs: nounwind uwtable
define dso_local void @partition(i32 noundef %lo, i32 noundef %hi) local_unnamed_addr #0 {
entry:
  %cmp4 = icmp slt i32 %lo, %hi
  br i1 %cmp4, label %while.body, label %while.end

while.body:                                       ; preds = %entry, %while.body
  %hi.addr.06 = phi i32 [ %hi.addr.1, %while.body ], [ %hi, %entry ]
  %lo.addr.05 = phi i32 [ %lo.addr.1, %while.body ], [ %lo, %entry ]
  %call = tail call i32 @next() #3
  %cmp1 = icmp sgt i32 %call, 5
  %inc = zext i1 %cmp1 to i32
  %lo.addr.1 = add nsw i32 %lo.addr.05, %inc
  %not.cmp1 = xor i1 %cmp1, true
  %dec = sext i1 %not.cmp1 to i32
  %hi.addr.1 = add nsw i32 %hi.addr.06, %dec
  %cmp = icmp slt i32 %lo.addr.1, %hi.addr.1
  br i1 %cmp, label %while.body, label %while.end, !llvm.loop !24

while.end:                                        ; preds = %while.body, %entry
  ret void
}

declare i32 @next() local_unnamed_addr #1

; Function Attrs: nounwind uwtable
define dso_local void @inclusive_search(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp.not8 = icmp slt i32 %n, 1
  br i1 %cmp.not8, label %for.cond.cleanup, label %for.body.preheader

for.body.preheader:                               ; preds = %entry
  %sub = add nsw i32 %n, -1
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %for.body.preheader, %for.body
  %lo.010 = phi i32 [ %lo.1, %for.body ], [ 0, %for.body.preheader ]
  %hi.09 = phi i32 [ %hi.1, %for.body ], [ %sub, %for.body.preheader ]
  %add = add nuw nsw i32 %lo.010, %hi.09
  %div7 = lshr i32 %add, 1
  %call = tail call i32 @next() #3
  %cmp1 = icmp sgt i32 %call, 5
  %add2 = add nuw nsw i32 %div7, 1
  %sub3 = add nsw i32 %div7, -1
  %hi.1 = select i1 %cmp1, i32 %hi.09, i32 %sub3
  %lo.1 = select i1 %cmp1, i32 %add2, i32 %lo.010
  %cmp.not = icmp sgt i32 %lo.1, %hi.1
  br i1 %cmp.not, label %for.cond.cleanup, label %for.body, !llvm.loop !25
}

; Function Attrs: nounwind uwtable
define dso_local void @unsigned_search(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp8.not = icmp eq i32 %n, 0
  br i1 %cmp8.not, label %for.cond.cleanup, label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %lo.010 = phi i32 [ %lo.1, %for.body ], [ 0, %entry ]
  %hi.09 = phi i32 [ %hi.1, %for.body ], [ %n, %entry ]
  %sub = sub nuw i32 %hi.09, %lo.010
  %div7 = lshr i32 %sub, 1
  %add = add i32 %div7, %lo.010
  %call = tail call i32 @next() #3
  %cmp1 = icmp sgt i32 %call, 5
  %add2 = add i32 %add, 1
  %hi.1 = select i1 %cmp1, i32 %hi.09, i32 %add
  %lo.1 = select i1 %cmp1, i32 %add2, i32 %lo.010
  %cmp = icmp ult i32 %lo.1, %hi.1
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !26
}

; Function Attrs: nounwind uwtable
define dso_local void @heap_descent(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp8 = icmp sgt i32 %n, 1
  br i1 %cmp8, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %add10 = phi i32 [ %add, %for.body ], [ 1, %entry ]
  %mul9 = phi i32 [ %mul, %for.body ], [ 0, %entry ]
  %call = tail call i32 @next() #3
  %cmp1 = icmp sgt i32 %call, 5
  %add5 = add nsw i32 %mul9, 2
  %cond = select i1 %cmp1, i32 %add10, i32 %add5
  %mul = shl nsw i32 %cond, 1
  %add = or disjoint i32 %mul, 1
  %cmp = icmp slt i32 %add, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !27
}

; Function Attrs: nounwind uwtable
define dso_local void @signed_euclid(i32 noundef %a, i32 noundef %b) local_unnamed_addr #0 {
entry:
  %tobool.not3 = icmp eq i32 %b, 0
  br i1 %tobool.not3, label %while.end, label %while.body

while.body:                                       ; preds = %entry, %while.body
  %a.addr.05 = phi i32 [ %b.addr.04, %while.body ], [ %a, %entry ]
  %b.addr.04 = phi i32 [ %rem, %while.body ], [ %b, %entry ]
  %rem = srem i32 %a.addr.05, %b.addr.04
  tail call void @work() #3
  %tobool.not = icmp eq i32 %rem, 0
  br i1 %tobool.not, label %while.end, label %while.body, !llvm.loop !28

while.end:                                        ; preds = %while.body, %entry
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @any_base(i32 noundef %n, i32 noundef %base) local_unnamed_addr #0 {
entry:
  %cmp = icmp sgt i32 %base, 1
  %cmp1 = icmp sgt i32 %n, 0
  %or.cond = and i1 %cmp1, %cmp
  br i1 %or.cond, label %for.body, label %if.end

for.body:                                         ; preds = %entry, %for.body
  %n.addr.0 = phi i32 [ %div, %for.body ], [ %n, %entry ]
  tail call void @work() #3
  %div = udiv i32 %n.addr.0, %base
  %cmp1.old = icmp sgt i32 %div, 0
  br i1 %cmp1.old, label %for.body, label %if.end

if.end:                                           ; preds = %for.body, %entry
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @fenwick(i32 noundef %i) local_unnamed_addr #0 {
entry:
  %cmp5 = icmp sgt i32 %i, 0
  br i1 %cmp5, label %for.body, label %for.end

for.body:                                         ; preds = %entry, %for.body
  %i.addr.06 = phi i32 [ %sub1, %for.body ], [ %i, %entry ]
  tail call void @work() #3
  %sub.not = add nuw i32 %i.addr.06, 2147483647
  %sub1 = and i32 %sub.not, %i.addr.06
  %cmp.not = icmp eq i32 %sub1, 0
  br i1 %cmp.not, label %for.end, label %for.body, !llvm.loop !29

for.end:                                          ; preds = %for.body, %entry
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @uneven_unsigned(i64 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp3.not = icmp eq i64 %n, 0
  br i1 %cmp3.not, label %for.cond.cleanup, label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %i.04 = phi i64 [ %add, %for.body ], [ 0, %entry ]
  tail call void @work() #3
  %call = tail call i32 @next() #3
  %cmp1 = icmp sgt i32 %call, 5
  %cond = select i1 %cmp1, i64 2, i64 3
  %add = add i64 %cond, %i.04
  %cmp = icmp ult i64 %add, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !30
}

; Function Attrs: nounwind uwtable
define dso_local void @summed_midpoint(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp7.not = icmp eq i32 %n, 0
  br i1 %cmp7.not, label %for.cond.cleanup, label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void

for.body:                                         ; preds = %entry, %for.body
  %lo.09 = phi i32 [ %lo.1, %for.body ], [ 0, %entry ]
  %hi.08 = phi i32 [ %hi.1, %for.body ], [ %n, %entry ]
  %add = add i32 %lo.09, %hi.08
  %div6 = lshr i32 %add, 1
  %call = tail call i32 @next() #3
  %cmp1 = icmp sgt i32 %call, 5
  %add2 = add nuw i32 %div6, 1
  %hi.1 = select i1 %cmp1, i32 %hi.08, i32 %div6
  %lo.1 = select i1 %cmp1, i32 %add2, i32 %lo.09
  %cmp = icmp ult i32 %lo.1, %hi.1
  br i1 %cmp, label %for.body, label %for.cond.cleanup, !llvm.loop !31
}

; Function Attrs: nounwind uwtable
define dso_local void @pointer_merge(ptr noundef readnone captures(address) %a, ptr noundef readnone captures(address) %a_end, ptr noundef readnone captures(address) %b, ptr noundef readnone captures(address) %b_end) local_unnamed_addr #0 {
entry:
  %cmp6 = icmp ne ptr %a, %a_end
  %cmp17 = icmp ne ptr %b, %b_end
  %0 = and i1 %cmp6, %cmp17
  br i1 %0, label %while.body, label %while.end

while.body:                                       ; preds = %entry, %while.body
  %a.addr.09 = phi ptr [ %a.addr.1, %while.body ], [ %a, %entry ]
  %b.addr.08 = phi ptr [ %b.addr.1, %while.body ], [ %b, %entry ]
  %call = tail call i32 @next() #3
  %cmp2 = icmp sgt i32 %call, 5
  %b.addr.1.idx = select i1 %cmp2, i64 0, i64 4
  %b.addr.1 = getelementptr inbounds nuw i8, ptr %b.addr.08, i64 %b.addr.1.idx
  %a.addr.1.idx = select i1 %cmp2, i64 4, i64 0
  %a.addr.1 = getelementptr inbounds nuw i8, ptr %a.addr.09, i64 %a.addr.1.idx
  %cmp = icmp ne ptr %a.addr.1, %a_end
  %cmp1 = icmp ne ptr %b.addr.1, %b_end
  %1 = select i1 %cmp, i1 %cmp1, i1 false
  br i1 %1, label %while.body, label %while.end, !llvm.loop !32

while.end:                                        ; preds = %while.body, %entry
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local void @tiles(i32 noundef %n, i32 noundef %size) local_unnamed_addr #0 {
entry:
  %cmp21 = icmp sgt i32 %n, 0
  br i1 %cmp21, label %for.cond1.preheader, label %for.cond.cleanup

for.cond.loopexit:                                ; preds = %for.body6, %for.cond1.preheader
  %cmp = icmp slt i32 %add, %n
  %indvars.iv.next = add i32 %indvars.iv, %size
  br i1 %cmp, label %for.cond1.preheader, label %for.cond.cleanup, !llvm.loop !33

for.cond1.preheader:                              ; preds = %entry, %for.cond.loopexit
  %indvars.iv = phi i32 [ %indvars.iv.next, %for.cond.loopexit ], [ %size, %entry ]
  %t.022 = phi i32 [ %add, %for.cond.loopexit ], [ 0, %entry ]
  %smin = tail call i32 @llvm.smin.i32(i32 %n, i32 %indvars.iv)
  %add = add nsw i32 %t.022, %size
  %cond = tail call i32 @llvm.smin.i32(i32 %add, i32 %n)
  %cmp419 = icmp slt i32 %t.022, %cond
  br i1 %cmp419, label %for.body6, label %for.cond.loopexit

for.cond.cleanup:                                 ; preds = %for.cond.loopexit, %entry
  ret void

for.body6:                                        ; preds = %for.cond1.preheader, %for.body6
  %i.020 = phi i32 [ %inc, %for.body6 ], [ %t.022, %for.cond1.preheader ]
  tail call void @work() #3
  %inc = add i32 %i.020, 1
  %exitcond.not = icmp eq i32 %inc, %smin
  br i1 %exitcond.not, label %for.cond.loopexit, label %for.body6, !llvm.loop !34
}

; Function Attrs: nounwind uwtable
define dso_local void @even_rows(i32 noundef %n, i32 noundef %m) local_unnamed_addr #0 {
entry:
  %cmp14 = icmp sgt i32 %n, 0
  br i1 %cmp14, label %for.body.lr.ph, label %for.cond.cleanup

for.body.lr.ph:                                   ; preds = %entry
  %cmp312 = icmp slt i32 %m, 1
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.inc6, %entry
  ret void

for.body:                                         ; preds = %for.body.lr.ph, %for.inc6
  %i.015 = phi i32 [ 0, %for.body.lr.ph ], [ %inc7, %for.inc6 ]
  %rem = and i32 %i.015, 1
  %cmp1 = icmp ne i32 %rem, 0
  %brmerge = or i1 %cmp1, %cmp312
  br i1 %brmerge, label %for.inc6, label %for.body5

for.body5:                                        ; preds = %for.body, %for.body5
  %j.013 = phi i32 [ %inc, %for.body5 ], [ 0, %for.body ]
  tail call void @work() #3
  %inc = add nuw nsw i32 %j.013, 1
  %exitcond.not = icmp eq i32 %inc, %m
  br i1 %exitcond.not, label %for.inc6, label %for.body5, !llvm.loop !35

for.inc6:                                         ; preds = %for.body5, %for.body
  %inc7 = add nuw nsw i32 %i.015, 1
  %exitcond16.not = icmp eq i32 %inc7, %n
  br i1 %exitcond16.not, label %for.cond.cleanup, label %for.body, !llvm.loop !36
}

; Function Attrs: nounwind uwtable
define dso_local void @off_diagonal(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp25 = icmp sgt i32 %n, 0
  br i1 %cmp25, label %for.cond1.preheader, label %for.cond.cleanup

for.cond1.preheader:                              ; preds = %entry, %for.cond.cleanup3
  %i.026 = phi i32 [ %inc14, %for.cond.cleanup3 ], [ 0, %entry ]
  br label %for.body4

for.cond.cleanup:                                 ; preds = %for.cond.cleanup3, %entry
  ret void

for.cond.cleanup3:                                ; preds = %for.inc10
  %inc14 = add nuw nsw i32 %i.026, 1
  %exitcond28.not = icmp eq i32 %inc14, %n
  br i1 %exitcond28.not, label %for.cond.cleanup, label %for.cond1.preheader, !llvm.loop !37

for.body4:                                        ; preds = %for.cond1.preheader, %for.inc10
  %j.024 = phi i32 [ %inc11, %for.inc10 ], [ 0, %for.cond1.preheader ]
  %cmp5.not = icmp eq i32 %i.026, %j.024
  br i1 %cmp5.not, label %for.inc10, label %for.body9

for.body9:                                        ; preds = %for.body4, %for.body9
  %k.022 = phi i32 [ %inc, %for.body9 ], [ 0, %for.body4 ]
  tail call void @work() #3
  %inc = add nuw nsw i32 %k.022, 1
  %exitcond.not = icmp eq i32 %inc, 3
  br i1 %exitcond.not, label %for.inc10, label %for.body9, !llvm.loop !38

for.inc10:                                        ; preds = %for.body9, %for.body4
  %inc11 = add nuw nsw i32 %j.024, 1
  %exitcond27.not = icmp eq i32 %inc11, %n
  br i1 %exitcond27.not, label %for.cond.cleanup3, label %for.body4, !llvm.loop !39
}

; Function Attrs: nounwind uwtable
define dso_local void @sieve(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp.not16 = icmp slt i32 %n, 4
  br i1 %cmp.not16, label %for.cond.cleanup, label %for.cond2.preheader

for.cond2.preheader:                              ; preds = %entry, %for.cond.cleanup4
  %mul18 = phi i32 [ %mul, %for.cond.cleanup4 ], [ 4, %entry ]
  %i.017 = phi i32 [ %inc, %for.cond.cleanup4 ], [ 2, %entry ]
  br label %for.body5

for.cond.cleanup:                                 ; preds = %for.cond.cleanup4, %entry
  ret void

for.cond.cleanup4:                                ; preds = %for.body5
  %inc = add nuw nsw i32 %i.017, 1
  %mul = mul nuw nsw i32 %inc, %inc
  %cmp.not = icmp sgt i32 %mul, %n
  br i1 %cmp.not, label %for.cond.cleanup, label %for.cond2.preheader, !llvm.loop !40

for.body5:                                        ; preds = %for.cond2.preheader, %for.body5
  %j.015 = phi i32 [ %mul18, %for.cond2.preheader ], [ %add, %for.body5 ]
  tail call void @work() #3
  %add = add nuw nsw i32 %j.015, %i.017
  %cmp3.not = icmp sgt i32 %add, %n
  br i1 %cmp3.not, label %for.cond.cleanup4, label %for.body5, !llvm.loop !41
}

; Function Attrs: nounwind uwtable
define dso_local void @insertion(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp12 = icmp sgt i32 %n, 1
  br i1 %cmp12, label %for.cond1.preheader, label %for.cond.cleanup

for.cond1.preheader:                              ; preds = %entry, %for.cond.cleanup4
  %i.013 = phi i32 [ %inc, %for.cond.cleanup4 ], [ 1, %entry ]
  br label %land.rhs

for.cond.cleanup:                                 ; preds = %for.cond.cleanup4, %entry
  ret void

land.rhs:                                         ; preds = %for.cond1.preheader, %for.body5
  %j.011 = phi i32 [ %i.013, %for.cond1.preheader ], [ %dec, %for.body5 ]
  %call = tail call i32 @next() #3
  %cmp3 = icmp sgt i32 %call, 2
  br i1 %cmp3, label %for.body5, label %for.cond.cleanup4

for.cond.cleanup4:                                ; preds = %for.body5, %land.rhs
  %inc = add nuw nsw i32 %i.013, 1
  %exitcond.not = icmp eq i32 %inc, %n
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.cond1.preheader, !llvm.loop !42

for.body5:                                        ; preds = %land.rhs
  tail call void @work() #3
  %dec = add nsw i32 %j.011, -1
  %cmp2 = icmp sgt i32 %j.011, 1
  br i1 %cmp2, label %land.rhs, label %for.cond.cleanup4, !llvm.loop !43
}

; Function Attrs: nounwind uwtable
define dso_local void @runs(i32 noundef %n) local_unnamed_addr #0 {
entry:
  %cmp15 = icmp sgt i32 %n, 0
  br i1 %cmp15, label %for.cond1.preheader, label %for.cond.cleanup

for.cond1.preheader:                              ; preds = %entry, %for.inc5
  %i.016 = phi i32 [ %j.0.lcssa, %for.inc5 ], [ 0, %entry ]
  %j.011 = add nsw i32 %i.016, 1
  %cmp212 = icmp slt i32 %j.011, %n
  br i1 %cmp212, label %land.rhs, label %for.inc5

for.cond.cleanup:                                 ; preds = %for.inc5, %entry
  ret void

land.rhs:                                         ; preds = %for.cond1.preheader, %for.body4
  %j.013 = phi i32 [ %j.0, %for.body4 ], [ %j.011, %for.cond1.preheader ]
  %call = tail call i32 @next() #3
  %cmp3 = icmp sgt i32 %call, 2
  br i1 %cmp3, label %for.body4, label %for.inc5

for.body4:                                        ; preds = %land.rhs
  tail call void @work() #3
  %j.0 = add i32 %j.013, 1
  %exitcond.not = icmp eq i32 %j.0, %n
  br i1 %exitcond.not, label %for.inc5, label %land.rhs, !llvm.loop !44

for.inc5:                                         ; preds = %for.body4, %land.rhs, %for.cond1.preheader
  %j.0.lcssa = phi i32 [ %j.011, %for.cond1.preheader ], [ %n, %for.body4 ], [ %j.013, %land.rhs ]
  %cmp = icmp slt i32 %j.0.lcssa, %n
  br i1 %cmp, label %for.cond1.preheader, label %for.cond.cleanup, !llvm.loop !45
}

; Function Attrs: nounwind uwtable
define dso_local void @cursor_with_break(i32 noundef %n, i32 noundef %m) local_unnamed_addr #0 {
entry:
  %cmp13 = icmp sgt i32 %n, 0
  br i1 %cmp13, label %for.cond1.preheader, label %for.cond.cleanup

for.cond1.preheader:                              ; preds = %entry, %for.inc5
  %j.015 = phi i32 [ %j.1.lcssa, %for.inc5 ], [ 0, %entry ]
  %i.014 = phi i32 [ %inc6, %for.inc5 ], [ 0, %entry ]
  %cmp210 = icmp slt i32 %j.015, %m
  br i1 %cmp210, label %for.body3, label %for.inc5

for.cond.cleanup:                                 ; preds = %for.inc5, %entry
  ret void

for.body3:                                        ; preds = %for.cond1.preheader, %for.inc
  %j.111 = phi i32 [ %inc, %for.inc ], [ %j.015, %for.cond1.preheader ]
  tail call void @work() #3
  %call = tail call i32 @next() #3
  %cmp4 = icmp sgt i32 %call, 2
  br i1 %cmp4, label %for.inc5, label %for.inc

for.inc:                                          ; preds = %for.body3
  %inc = add i32 %j.111, 1
  %exitcond.not = icmp eq i32 %inc, %m
  br i1 %exitcond.not, label %for.inc5, label %for.body3, !llvm.loop !46

for.inc5:                                         ; preds = %for.body3, %for.inc, %for.cond1.preheader
  %j.1.lcssa = phi i32 [ %j.015, %for.cond1.preheader ], [ %j.111, %for.body3 ], [ %m, %for.inc ]
  %inc6 = add nuw nsw i32 %i.014, 1
  %exitcond16.not = icmp eq i32 %inc6, %n
  br i1 %exitcond16.not, label %for.cond.cleanup, label %for.cond1.preheader, !llvm.loop !47
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.umin.i32(i32, i32) #2

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smin.i32(i32, i32) #2

attributes #0 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { nounwind }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.ident = !{!4}
!llvm.errno.tbaa = !{!5}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{!"clang version 22.1.8"}
!5 = !{!6, !6, i64 0}
!6 = !{!"int", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C/C++ TBAA"}
!9 = distinct !{!9, !10, !11}
!10 = !{!"llvm.loop.mustprogress"}
!11 = !{!"llvm.loop.unroll.disable"}
!12 = distinct !{!12, !10, !11}
!13 = distinct !{!13, !10, !11}
!14 = distinct !{!14, !10, !11}
!15 = distinct !{!15, !10, !11}
!16 = distinct !{!16, !10, !11}
!17 = distinct !{!17, !10, !11}
!18 = distinct !{!18, !10, !11}
!19 = distinct !{!19, !10, !11}
!20 = distinct !{!20, !10, !11}
!21 = distinct !{!21, !10, !11}
!22 = distinct !{!22, !10, !11}
!23 = distinct !{!23, !10, !11}
!24 = distinct !{!24, !10, !11}
!25 = distinct !{!25, !10, !11}
!26 = distinct !{!26, !10, !11}
!27 = distinct !{!27, !10, !11}
!28 = distinct !{!28, !10, !11}
!29 = distinct !{!29, !10, !11}
!30 = distinct !{!30, !10, !11}
!31 = distinct !{!31, !10, !11}
!32 = distinct !{!32, !10, !11}
!33 = distinct !{!33, !10, !11}
!34 = distinct !{!34, !10, !11}
!35 = distinct !{!35, !10, !11}
!36 = distinct !{!36, !10, !11}
!37 = distinct !{!37, !10, !11}
!38 = distinct !{!38, !10, !11}
!39 = distinct !{!39, !10, !11}
!40 = distinct !{!40, !10, !11}
!41 = distinct !{!41, !10, !11}
!42 = distinct !{!42, !10, !11}
!43 = distinct !{!43, !10, !11}
!44 = distinct !{!44, !10, !11}
!45 = distinct !{!45, !10, !11}
!46 = distinct !{!46, !10, !11}
!47 = distinct !{!47, !10, !11}
