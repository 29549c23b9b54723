; The properties of symbols, and the rarer forms of instructions and constants.
source_filename = "sym\FFbols.c"
target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".ascii \22a\5Cn\22"
module asm ""
module asm "nop"

%0 = type { i8 }
%1 = type <{ %0, i64 }>
%only.in.attribute = type { i16, i16 }

$kept = comdat largest
$"odd name" = comdat nodeduplicate
$inline = comdat any

@kept = weak_odr hidden thread_local local_unnamed_addr global i32 1, section "a\22b", partition "p", comdat, align 64, !type !1, !type !2 #1
@large = dso_local global %1 zeroinitializer, code_model "large", no_sanitize_address, sanitize_address_dyninit, comdat($"odd name")
@imported = external dllimport global i8
@maybe = extern_weak thread_local(localdynamic) global i8
@shared = common protected global i64 0, align 8
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
@"\FF" = global i8 1
@"\C3\BF" = global i8 2
@"12" = global i8 3
@"\01$plain" = global i8 4
@0 = private constant ptr blockaddress(@numbered, %3)
@floats = constant { half, half, bfloat, float, float, double, double, double } { half 0xH7D01, half 0xH0001, bfloat 0xR7FC1, float 0x7FF4000000000000, float 0x36A0000000000000, double 0xFFF0000000000001, double -0.0, double 1.0e+300 }
@wide = constant { x86_fp80, x86_fp80, fp128, fp128, ppc_fp128, ppc_fp128 } { x86_fp80 0xK3FFF8000000000000001, x86_fp80 0xKBFFF8000000000000000, fp128 0xL00000000000000003FFF800000000000, fp128 0xL00000000000000017FFF000000000000, ppc_fp128 0xM3FF00000000000008000000000000000, ppc_fp128 0xM3FF00000000000003C00000000000000 }
@holes = constant <3 x i1> <i1 undef, i1 poison, i1 true>
@casts = constant [2 x i64] [i64 add nuw (i64 ptrtoaddr (ptr @large to i64), i64 1), i64 ptrtoint (ptr addrspace(3) addrspacecast (ptr @0 to ptr addrspace(3)) to i64)]
@signed = constant ptr ptrauth (ptr @0, i32 2, i64 7, ptr @signed)

@inside = internal unnamed_addr alias i64, getelementptr inbounds (i8, ptr @large, i64 1), partition "p"
@elsewhere = alias i8, addrspacecast (ptr @large to ptr addrspace(1))
@1 = private alias i32 (i32, ...), ptr @inline
@picked = weak_odr ifunc void (i32), ptr @resolver, !kind !0

declare extern_weak x86_stdcallcc void @weak() unnamed_addr section "s" align 32 gc "shadow-stack"
declare cc99 alignstack(8) "where"="result" i32 @odd(i32 alignstack(4) "ssp") "where"="function" "fastcc" "return x" ssp uwtable(sync)
declare riscv_vls_cc(64) void @vector()
declare void @out(ptr sret(%only.in.attribute) initializes((0, 2), (3, 4)), float nofpclass(nan inf))
declare ptr @allocate(i64) allockind("alloc,zeroed") allocsize(0) vscale_range(1,4)
declare i32 @__CxxFrameHandler3(...)

define internal ptr @resolver() {
  ret ptr @weak
}

define linkonce_odr dso_local i32 @inline(i32 %x, ...) local_unnamed_addr #0 section "t" partition "q" comdat align 16 !prof !3 {
  %same = tail call i32 (i32, ...) @inline(i32 %x)
  %more = call i32 (i32, ...) @inline(i32 %x, double 1.0)
  %unprototyped = call i32 @inline(i32 %x)
  %odd = call cc99 "where"="result" i32 @odd(i32 %x) "where"="call"
  ret i32 %odd
}

define i32 @numbered(i32 %0, ptr %"1") {
  %2 = call i64 @llvm.read_register.i64(metadata !4)
  call void @resolver() [ "tag"(metadata i32 %0, metadata !"s") ]
  indirectbr ptr blockaddress(@numbered, %3), [label %3, label %"3"]
3:
  ret i32 %0
"3":
  ret i32 undef
never:
  %nothing = phi i32
  ret i32 poison
}

define void @atomics(ptr %p, float %f) {
  %error = alloca swifterror ptr, align 8
  %passed = alloca inalloca <{ i32 }>, align 4
  %a = load atomic volatile i32, ptr %p seq_cst, align 16
  store atomic volatile i32 %a, ptr %p syncscope("one \22as\22") release, align 4
  %b = cmpxchg weak volatile ptr %p, i32 0, i32 1 syncscope("agent") monotonic seq_cst, align 8
  %c = cmpxchg ptr %p, i32 0, i32 1 acquire acquire, align 4
  %d = atomicrmw fmax ptr %p, float %f syncscope("agent") acq_rel, align 4, !kind !0
  fence seq_cst
  %e = fptrunc reassoc nsz arcp contract afn float %f to half
  %g = getelementptr nusw nuw i8, ptr %p, i64 -1
  ret void
}

define void @handlers() personality ptr @__CxxFrameHandler3 {
entry:
  invoke void asm sideeffect alignstack unwind "call \22f\22", "~{memory}"() to label %done unwind label %outer
outer:
  %both = catchswitch within none [label %first, label %second] unwind to caller, !kind !0
first:
  %one = catchpad within %both []
  invoke void @weak() [ "funclet"(token %one) ] to label %leave unwind label %clean
leave:
  catchret from %one to label %done
second:
  %two = catchpad within %both [ptr null]
  unreachable
clean:
  %pad = cleanuppad within %one [i32 1]
  cleanupret from %pad unwind label %last
last:
  %end = cleanuppad within %one []
  cleanupret from %end unwind to caller
done:
  ret void
}

attributes #0 = { alignstack=16 "bss-section"="zero" }
attributes #1 = { align=8 "bss-section"="zero" }

!llvm.module.flags = !{!5}
!named\20oddly = !{!0, !6}
!empty = !{}

!0 = !{}
!1 = !{i64 0, !"first"}
!2 = !{i64 8, !"se\FEcond"}
!3 = !{!"function_entry_count", i64 3}
!4 = !{!"rsp"}
!5 = !{i32 1, !"wchar_size", i32 4}
!6 = distinct !{null, ptr @inline, <2 x float> splat (float 1.0), !6}
