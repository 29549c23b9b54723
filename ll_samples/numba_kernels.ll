; ModuleID = 'lower_product'
source_filename = "<string>"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@.const.pickledata.e211ee485dfdd77089134a6d3784290ed412ddcc = internal constant [68 x i8] c"\80\04\959\00\00\00\00\00\00\00\8C\08builtins\94\8C\0AIndexError\94\93\94\8C\16index is out of bounds\94\85\94N\87\94."
@.const.pickledata.e211ee485dfdd77089134a6d3784290ed412ddcc.sha1 = internal constant [20 x i8] c"\E2\11\EEH]\FD\D7p\89\13Jm7\84)\0E\D4\12\DD\CC"
@.const.picklebuf.e211ee485dfdd77089134a6d3784290ed412ddcc = internal constant { ptr, i32, ptr, ptr, i32 } { ptr @.const.pickledata.e211ee485dfdd77089134a6d3784290ed412ddcc, i32 68, ptr @.const.pickledata.e211ee485dfdd77089134a6d3784290ed412ddcc.sha1, ptr null, i32 0 }
@.const.lower_product = internal constant [14 x i8] c"lower_product\00"
@_ZN08NumbaEnv13numba_kernels13lower_productB2v1B42c8tJTC_2fWQIouW1D06yigpSlUUYwUBJUGeh7M0gQAE5ArrayIdLi2E1C7mutable7alignedE5ArrayIdLi1E1C7mutable7alignedE = common local_unnamed_addr global ptr null
@".const.missing Environment: _ZN08NumbaEnv13numba_kernels13lower_productB2v1B42c8tJTC_2fWQIouW1D06yigpSlUUYwUBJUGeh7M0gQAE5ArrayIdLi2E1C7mutable7alignedE5ArrayIdLi1E1C7mutable7alignedE" = internal constant [177 x i8] c"missing Environment: _ZN08NumbaEnv13numba_kernels13lower_productB2v1B42c8tJTC_2fWQIouW1D06yigpSlUUYwUBJUGeh7M0gQAE5ArrayIdLi2E1C7mutable7alignedE5ArrayIdLi1E1C7mutable7alignedE\00"
@PyExc_TypeError = external global i8
@".const.can't unbox array from PyObject into native value.  The object maybe of a different type" = internal constant [89 x i8] c"can't unbox array from PyObject into native value.  The object maybe of a different type\00"
@_Py_NoneStruct = external global i8
@".const.Error creating Python tuple from runtime exception arguments" = internal constant [61 x i8] c"Error creating Python tuple from runtime exception arguments\00"
@PyExc_RuntimeError = external global i8
@".const.Error creating Python tuple from runtime exception arguments.1" = internal constant [61 x i8] c"Error creating Python tuple from runtime exception arguments\00"
@".const.<numba.core.cpu.CPUContext>" = internal constant [28 x i8] c"<numba.core.cpu.CPUContext>\00"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite)
define range(i32 0, 2) i32 @_ZN13numba_kernels13lower_productB2v1B42c8tJTC_2fWQIouW1D06yigpSlUUYwUBJUGeh7M0gQAE5ArrayIdLi2E1C7mutable7alignedE5ArrayIdLi1E1C7mutable7alignedE(ptr noalias writeonly captures(none) %retptr, ptr noalias writeonly captures(none) %excinfo, ptr readnone captures(none) %arg.a.0, ptr readnone captures(none) %arg.a.1, i64 %arg.a.2, i64 %arg.a.3, ptr readonly captures(none) %arg.a.4, i64 %arg.a.5.0, i64 %arg.a.5.1, i64 %arg.a.6.0, i64 %arg.a.6.1, ptr readnone captures(none) %arg.x.0, ptr readnone captures(none) %arg.x.1, i64 %arg.x.2, i64 %arg.x.3, ptr captures(none) %arg.x.4, i64 %arg.x.5.0, i64 %arg.x.6.0) local_unnamed_addr #0 {
entry:
  %.91 = icmp ugt i64 %arg.a.5.0, -9223372036854775808
  %.arg.a.5.0 = select i1 %.91, i64 0, i64 %arg.a.5.0
  %.135208 = icmp sgt i64 %.arg.a.5.0, 0
  br i1 %.135208, label %B66.if.preheader, label %B172

B66.if.preheader:                                 ; preds = %entry
  %smax = tail call i64 @llvm.smax.i64(i64 %arg.a.5.1, i64 0)
  %smax1 = tail call i64 @llvm.smax.i64(i64 %arg.x.5.0, i64 0)
  %0 = shl i64 %arg.a.5.1, 3
  %1 = add i64 %arg.a.5.0, -1
  br label %B66.if

B160:                                             ; preds = %B112.endif.endif.endif.endif.endif.endif, %B66.if
  %total.2.1.lcssa = phi double [ 0.000000e+00, %B66.if ], [ %.427, %B112.endif.endif.endif.endif.endif.endif ]
  %2 = icmp slt i64 %.141189209, 0
  %.451 = select i1 %2, i64 %arg.x.5.0, i64 0
  %.452 = add i64 %.451, %.141189209
  %.453.not = icmp slt i64 %.452, %arg.x.5.0
  br i1 %.453.not, label %B160.endif, label %B160.if, !prof !0

common.ret:                                       ; preds = %B160.endif.if, %B160.if, %B112.endif.endif.endif.endif.if, %B112.endif.endif.if, %B112.endif.if, %B112.if, %B172
  %common.ret.op = phi i32 [ 0, %B172 ], [ 1, %B112.if ], [ 1, %B112.endif.if ], [ 1, %B112.endif.endif.if ], [ 1, %B160.endif.if ], [ 1, %B112.endif.endif.endif.endif.if ], [ 1, %B160.if ]
  ret i32 %common.ret.op

B172:                                             ; preds = %B160.endif.endif, %entry
  store ptr null, ptr %retptr, align 8
  br label %common.ret

B66.if:                                           ; preds = %B66.if.preheader, %B160.endif.endif
  %lsr.iv = phi i64 [ %1, %B66.if.preheader ], [ %lsr.iv.next, %B160.endif.endif ]
  %.134181210 = phi i64 [ %.144, %B160.endif.endif ], [ %.arg.a.5.0, %B66.if.preheader ]
  %.141189209.in = phi i64 [ %.141189209, %B160.endif.endif ], [ %arg.a.5.0, %B66.if.preheader ]
  %.141189209 = add i64 %.141189209.in, -1
  %.144 = add nsw i64 %.134181210, -1
  %.218 = icmp slt i64 %.141189209, 0
  %storemerge156 = select i1 %.218, i64 0, i64 %.141189209.in
  %.260175 = icmp sgt i64 %storemerge156, 0
  br i1 %.260175, label %B110.if.lr.ph, label %B160

B110.if.lr.ph:                                    ; preds = %B66.if
  %3 = icmp slt i64 %.141189209, 0
  %.324 = select i1 %3, i64 %arg.a.5.0, i64 0
  %.325 = add i64 %.324, %.141189209
  %.326.not = icmp slt i64 %.325, %arg.a.5.0
  br i1 %.326.not, label %B110.if.lr.ph.split, label %B112.if, !prof !0

B110.if.lr.ph.split:                              ; preds = %B110.if.lr.ph
  %.333 = icmp slt i64 %.325, 0
  br i1 %.333, label %B112.endif.if, label %B110.if.preheader, !prof !1

B110.if.preheader:                                ; preds = %B110.if.lr.ph.split
  %4 = add nsw i64 %storemerge156, -1
  %umin = tail call i64 @llvm.umin.i64(i64 %smax1, i64 %4)
  %5 = freeze i64 %umin
  %umin2 = tail call i64 @llvm.umin.i64(i64 %5, i64 %smax)
  %6 = add i64 %.324, %lsr.iv
  %7 = mul i64 %0, %6
  %scevgep = getelementptr i8, ptr %arg.a.4, i64 %7
  br label %B110.if

B110.if:                                          ; preds = %B110.if.preheader, %B112.endif.endif.endif.endif.endif.endif
  %total.2.1178 = phi double [ %.427, %B112.endif.endif.endif.endif.endif.endif ], [ 0.000000e+00, %B110.if.preheader ]
  %.266169176 = phi i64 [ %.273, %B112.endif.endif.endif.endif.endif.endif ], [ 0, %B110.if.preheader ]
  %8 = icmp ugt i64 %smax, %5
  %.273 = add nuw nsw i64 %.266169176, 1
  br i1 %8, label %B112.endif.endif.endif.endif, label %B112.endif.endif.if, !prof !0

B112.if:                                          ; preds = %B110.if.lr.ph
  store ptr @.const.picklebuf.e211ee485dfdd77089134a6d3784290ed412ddcc, ptr %excinfo, align 8, !numba_exception_output !2
  br label %common.ret

B112.endif.if:                                    ; preds = %B110.if.lr.ph.split
  store ptr @.const.picklebuf.e211ee485dfdd77089134a6d3784290ed412ddcc, ptr %excinfo, align 8, !numba_exception_output !2
  br label %common.ret

B112.endif.endif.if:                              ; preds = %B110.if
  store ptr @.const.picklebuf.e211ee485dfdd77089134a6d3784290ed412ddcc, ptr %excinfo, align 8, !numba_exception_output !2
  br label %common.ret

B112.endif.endif.endif.endif:                     ; preds = %B110.if
  %9 = icmp eq i64 %smax1, %umin2
  br i1 %9, label %B112.endif.endif.endif.endif.if, label %B112.endif.endif.endif.endif.endif.endif, !prof !1

B112.endif.endif.endif.endif.if:                  ; preds = %B112.endif.endif.endif.endif
  store ptr @.const.picklebuf.e211ee485dfdd77089134a6d3784290ed412ddcc, ptr %excinfo, align 8, !numba_exception_output !2
  br label %common.ret

B112.endif.endif.endif.endif.endif.endif:         ; preds = %B112.endif.endif.endif.endif
  %10 = shl i64 %.266169176, 3
  %scevgep3 = getelementptr i8, ptr %scevgep, i64 %10
  %.378 = load double, ptr %scevgep3, align 8
  %scevgep4 = getelementptr i8, ptr %arg.x.4, i64 %10
  %.424 = load double, ptr %scevgep4, align 8
  %.425 = fmul double %.378, %.424
  %.427 = fadd double %total.2.1178, %.425
  %exitcond.not = icmp eq i64 %storemerge156, %.273
  br i1 %exitcond.not, label %B160, label %B110.if

B160.if:                                          ; preds = %B160
  store ptr @.const.picklebuf.e211ee485dfdd77089134a6d3784290ed412ddcc, ptr %excinfo, align 8, !numba_exception_output !2
  br label %common.ret

B160.endif:                                       ; preds = %B160
  %.460 = icmp slt i64 %.452, 0
  br i1 %.460, label %B160.endif.if, label %B160.endif.endif, !prof !1

B160.endif.if:                                    ; preds = %B160.endif
  store ptr @.const.picklebuf.e211ee485dfdd77089134a6d3784290ed412ddcc, ptr %excinfo, align 8, !numba_exception_output !2
  br label %common.ret

B160.endif.endif:                                 ; preds = %B160.endif
  %.479 = getelementptr double, ptr %arg.x.4, i64 %.452
  store double %total.2.1.lcssa, ptr %.479, align 8
  %lsr.iv.next = add i64 %lsr.iv, -1
  %.135 = icmp sgt i64 %.134181210, 1
  br i1 %.135, label %B66.if, label %B172
}


declare i32 @PyArg_UnpackTuple(ptr, ptr, i64, i64, ...) local_unnamed_addr

; Function Attrs: mustprogress nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #1

declare void @PyErr_SetString(ptr, ptr) local_unnamed_addr

declare i32 @NRT_adapt_ndarray_from_python(ptr captures(none), ptr captures(none)) local_unnamed_addr

declare void @Py_IncRef(ptr) local_unnamed_addr

declare void @PyErr_Clear() local_unnamed_addr

declare ptr @PyBytes_FromStringAndSize(ptr, i64) local_unnamed_addr

declare ptr @numba_unpickle(ptr, i32, ptr) local_unnamed_addr

declare ptr @numba_runtime_build_excinfo_struct(ptr, ptr) local_unnamed_addr

declare void @NRT_Free(ptr) local_unnamed_addr

declare void @numba_do_raise(ptr) local_unnamed_addr


declare void @numba_gil_ensure(ptr) local_unnamed_addr

declare ptr @PyUnicode_FromString(ptr) local_unnamed_addr

declare void @PyErr_WriteUnraisable(ptr) local_unnamed_addr

declare void @Py_DecRef(ptr) local_unnamed_addr

declare void @numba_gil_release(ptr) local_unnamed_addr

; Function Attrs: noinline
define linkonce_odr void @NRT_decref(ptr %.1) local_unnamed_addr #2 {
.3:
  %.4 = icmp eq ptr %.1, null
  br i1 %.4, label %common.ret1, label %.3.endif, !prof !1

common.ret1:                                      ; preds = %.3, %.3.endif
  ret void

.3.endif:                                         ; preds = %.3
  fence release
  %0 = tail call i8 @llvm.x86.atomic.sub.cc.i64(ptr nonnull %.1, i64 1, i32 4)
  %1 = trunc i8 %0 to i1
  br i1 %1, label %.3.endif.if, label %common.ret1, !prof !1

.3.endif.if:                                      ; preds = %.3.endif
  fence acquire
  tail call void @NRT_MemInfo_call_dtor(ptr nonnull %.1)
  ret void
}

; Function Attrs: nounwind
declare i8 @llvm.x86.atomic.sub.cc.i64(ptr, i64, i32 immarg) #3

declare void @NRT_MemInfo_call_dtor(ptr) local_unnamed_addr

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.smax.i64(i64, i64) #4

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.umin.i64(i64, i64) #4

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) }
attributes #1 = { mustprogress nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #2 = { noinline }
attributes #3 = { nounwind }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!0 = !{!"branch_weights", i32 99, i32 1}
!1 = !{!"branch_weights", i32 1, i32 99}
!2 = !{i1 true}
!3 = !{!"branch_weights", i32 49, i32 1}
