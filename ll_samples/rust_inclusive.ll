; ModuleID = 'rust_inclusive.22bc5a0b90d9f6ca-cgu.0'
source_filename = "rust_inclusive.22bc5a0b90d9f6ca-cgu.0"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; rust_inclusive::harmonic
; Function Attrs: nofree noinline norecurse nosync nounwind nonlazybind memory(none) uwtable
define noundef double @_ZN14rust_inclusive8harmonic17h7df506dbc5db8619E(i32 noundef %n) unnamed_addr #0 {
start:
  %_0.i.not.i.i4 = icmp eq i32 %n, 0
  br i1 %_0.i.not.i.i4, label %bb7, label %bb2.i.i

bb2.i.i:                                          ; preds = %start, %bb2.i.i
  %sum.sroa.0.07 = phi double [ %1, %bb2.i.i ], [ 0.000000e+00, %start ]
  %iter.sroa.7.06 = phi i8 [ %spec.select3, %bb2.i.i ], [ 0, %start ]
  %iter.sroa.0.05 = phi i32 [ %spec.select, %bb2.i.i ], [ 1, %start ]
  %_0.i3.i.i = icmp ult i32 %iter.sroa.0.05, %n
  %_0.i4.i.i = zext i1 %_0.i3.i.i to i32
  %spec.select = add nuw i32 %iter.sroa.0.05, %_0.i4.i.i
  %spec.select3 = select i1 %_0.i3.i.i, i8 %iter.sroa.7.06, i8 1
  %0 = uitofp i32 %iter.sroa.0.05 to double
  %_9 = fdiv double 1.000000e+00, %0
  %1 = fadd double %sum.sroa.0.07, %_9
  %_10.i.i = trunc nuw i8 %spec.select3 to i1
  %_0.i.not.i.i = icmp ugt i32 %spec.select, %n
  %or.cond = select i1 %_10.i.i, i1 true, i1 %_0.i.not.i.i
  br i1 %or.cond, label %bb7, label %bb2.i.i

bb7:                                              ; preds = %bb2.i.i, %start
  %sum.sroa.0.0.lcssa = phi double [ 0.000000e+00, %start ], [ %1, %bb2.i.i ]
  ret double %sum.sroa.0.0.lcssa
}

attributes #0 = { nofree noinline norecurse nosync nounwind nonlazybind memory(none) uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }

!llvm.module.flags = !{!0, !1}
!llvm.ident = !{!2}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 2, !"RtLibUseGOT", i32 1}
!2 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
