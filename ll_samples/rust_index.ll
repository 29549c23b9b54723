; ModuleID = 'rust_index.fbda80c7ef92745e-cgu.0'
source_filename = "rust_index.fbda80c7ef92745e-cgu.0"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@alloc_d319285c60ce8b4dd31ee308359d584c = private unnamed_addr constant [14 x i8] c"rust_index.rs\00", align 1
@alloc_ef1112705aff93fa63080acde2f0df91 = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_d319285c60ce8b4dd31ee308359d584c, [16 x i8] c"\0D\00\00\00\00\00\00\00\05\00\00\00\11\00\00\00" }>, align 8

; rust_index::square_first
; Function Attrs: noinline nonlazybind uwtable
define void @_ZN10rust_index12square_first17h636bd7408cd162acE(ptr noalias noundef nonnull align 8 captures(none) %x.0, i64 noundef range(i64 0, 1152921504606846976) %x.1, i64 noundef %n) unnamed_addr #0 {
start:
  %_0.i.i.i4.not = icmp eq i64 %n, 0
  br i1 %_0.i.i.i4.not, label %bb6, label %bb5

bb5:                                              ; preds = %start, %bb7
  %spec.select7 = phi i64 [ %spec.select, %bb7 ], [ 1, %start ]
  %iter.sroa.0.06 = phi i64 [ %spec.select7, %bb7 ], [ 0, %start ]
  %_12 = icmp ult i64 %iter.sroa.0.06, %x.1
  br i1 %_12, label %bb7, label %panic

bb6:                                              ; preds = %bb7, %start
  ret void

bb7:                                              ; preds = %bb5
  %0 = getelementptr inbounds nuw double, ptr %x.0, i64 %iter.sroa.0.06
  %_10 = load double, ptr %0, align 8, !noundef !3
  %1 = fmul double %_10, %_10
  store double %1, ptr %0, align 8
  %_0.i.i.i = icmp ult i64 %spec.select7, %n
  %_0.i1.i.i = zext i1 %_0.i.i.i to i64
  %spec.select = add nuw i64 %spec.select7, %_0.i1.i.i
  br i1 %_0.i.i.i, label %bb5, label %bb6

panic:                                            ; preds = %bb5
; call core::panicking::panic_bounds_check
  tail call void @_RNvNtCsgEmfK2I1SDS_4core9panicking18panic_bounds_check(i64 noundef %iter.sroa.0.06, i64 noundef %x.1, ptr noalias noundef readonly align 8 captures(address, read_provenance) dereferenceable(24) @alloc_ef1112705aff93fa63080acde2f0df91) #2
  unreachable
}

; core::panicking::panic_bounds_check
; Function Attrs: cold minsize noinline noreturn nonlazybind optsize uwtable
declare void @_RNvNtCsgEmfK2I1SDS_4core9panicking18panic_bounds_check(i64 noundef, i64 noundef, ptr noalias noundef readonly align 8 captures(address, read_provenance) dereferenceable(24)) unnamed_addr #1

attributes #0 = { noinline nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #1 = { cold minsize noinline noreturn nonlazybind optsize uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #2 = { noinline noreturn }

!llvm.module.flags = !{!0, !1}
!llvm.ident = !{!2}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 2, !"RtLibUseGOT", i32 1}
!2 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
!3 = !{}
