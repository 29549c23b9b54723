; One of nearly everything that a module can hold.
source_filename = "everything; (really"
target datalayout = "e-p:64:64-p1:32:32-p7:160:256:256:32-i64:64-f80:128"
target triple = "x86_64-unknown-linux-gnu"

module asm "nop"

%pair = type { i32, double }
%"odd @name, %x" = type <{ i8, [2 x %pair] }>
%hidden = type opaque
%0 = type { ptr, {} }

$group = comdat any

@text = private unnamed_addr constant [6 x i8] c"a\22\\;\0A\00", align 1
@table = constant [2 x %pair] [%pair { i32 -1, double 1.5 }, %pair zeroinitializer], section "global x"
@packed = internal global %"odd @name, %x" <{ i8 7, [2 x %pair] undef }>, comdat($group)
@far = thread_local(initialexec) addrspace(1) global i32 3
@elsewhere = external global %hidden
@replaceable = weak constant i32 1
@loaded = externally_initialized constant i32 1
@offset = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @table to i64)) to i32)
@inner = constant ptr getelementptr inbounds inrange(-4, 4) ([2 x %pair], ptr @table, i64 0, i64 1)
@special = constant { ptr, ptr, ptr } { ptr blockaddress(@jumps, %b), ptr dso_local_equivalent @sink, ptr no_cfi @sink }
@signed = constant ptr ptrauth (ptr @text, i32 0)
@0 = global %0 zeroinitializer
@other = alias i32, ptr @table
@chosen = ifunc void (), ptr @choose

declare !kind !0 void @sink(...)
declare i32 @personality(...)
declare noalias ptr @make(i64 range(i64 1, 9), ptr byval(%pair) align 8, ptr captures(address, read_provenance)) #0
declare void @takes(target("a.b", i32, 1), <vscale x 2 x i64>)
declare ptr addrspace(1) @distant() addrspace(1)

define ptr @choose() prefix { i32 } { i32 1 } prologue i8 0 {
  ret ptr null
}

define internal fastcc noundef i32 @arithmetic(i32 signext %a, i8, float %"x y", <4 x i32> %v) #0 {
  %sum = add nuw nsw i32 %a, -1
  %q = udiv exact i32 %sum, 3
  %o = or disjoint i32 %q, 1
  %w = zext nneg i8 %0 to i32
  %t = trunc nuw i32 %w to i1
  %c = icmp samesign ult i32 %o, %w
  %n = fneg fast float %"x y"
  %f = fcmp nnan true float %n, 0x7FF0000000000000
  %s = select i1 %c, i32 %a, i32 poison
  %z = freeze i32 %s
  %vs = add <4 x i32> %v, splat (i32 2)
  %vc = icmp eq <4 x i32> %vs, <i32 1, i32 2, i32 3, i32 undef>
  %e = extractelement <4 x i1> %vc, i64 1
  %i = insertelement <4 x i32> %v, i32 %z, i32 0
  %m = shufflevector <4 x i32> %i, <4 x i32> poison, <2 x i32> <i32 0, i32 poison>
  %sv = add <vscale x 2 x i64> splat (i64 1), zeroinitializer
  %g = insertvalue { i8, [2 x %pair] } undef, i32 %z, 1, 0, 0
  %h = extractvalue { i8, [2 x %pair] } %g, 1, 1, !kind !0
  ret i32 %z
}

define void @memory(ptr %p, ptr addrspace(1) %q, <2 x i64> %lanes, i32 %n) {
entry:
  %one = alloca %pair, align 8
  %many = alloca i8, i32 %n, align 1, addrspace(1)
  %field = getelementptr inbounds nuw %pair, ptr %one, i64 0, i32 1
  %each = getelementptr i8, ptr addrspace(1) %q, <2 x i64> %lanes
  %x = load volatile i32, ptr %p, align 4, !range !1, !tbaa !2
  %y = load atomic i32, ptr %p syncscope("agent") acquire, align 4, !tbaa !2
  store ptr addrspace(1) @far, ptr %p, align 4, !invariant.group !0
  store atomic i32 %x, ptr %p unordered, align 4
  %old = atomicrmw volatile add ptr %p, i32 1 seq_cst
  %swap = cmpxchg weak ptr %p, i32 %x, i32 %y acq_rel monotonic
  fence syncscope("singlethread") release
  %next = va_arg ptr %p, i64
  %flat = addrspacecast ptr addrspace(1) %q to ptr
  ret void
}

define void @calls(ptr %f, ...) {
  %r = notail call noalias align 16 ptr @make(i64 noundef 4, ptr byval(%pair) align 8 @table, ptr "a"="b" null) #1
  call void (...) @sink(i32 1, double 2.0, [1 x i8] c"x", ptr @other) [ "deopt"(ptr %r, i32 1), "empty"() ]
  %far = call addrspace(1) ptr addrspace(1) @distant()
  %sin = call fast cc 10 float %f(float 1.0)
  %asm = call i32 asm sideeffect inteldialect "mov $0, 1 ; x", "=r"()
  call void @llvm.experimental.noalias.scope.decl(metadata !5)
  %c = call double @llvm.experimental.constrained.sqrt.f64(double 1.0, metadata !"round.dynamic", metadata !"fpexcept.strict")
  musttail call void (ptr, ...) @calls(ptr %f, ...)
  ret void
}

define i32 @jumps(i32 %x, ptr %to) {
"the start":
  switch i32 %x, label %a [
    i32 0, label %b
    i32 -2, label %b
  ], !kind !0
a:
  callbr void asm "", "r,!i"(i32 %x) to label %b [label %"caf\C3\A9"]
b:
  %p = phi i32 [ 1, %"the start" ], [ 1, %"the start" ], [ %x, %a ], [ %later, %b ]
  %later = add i32 %p, 1
  indirectbr ptr %to, [label %b, label %"caf\C3\A9"]
"caf\C3\A9":
  switch i32 %x, label %end []
end:
  unreachable
}

define void @throws() personality ptr @personality {
  %r = invoke ptr @choose() to label %done unwind label %pad, !kind !0
pad:
  %e = landingpad { ptr, i32 } cleanup catch ptr @text filter [1 x ptr] [ptr @table]
  resume { ptr, i32 } %e
done:
  ret void
}

define void @funclets() personality ptr @personality {
  invoke void (...) @sink() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %clean
handler:
  %catch = catchpad within %switch [ptr @text, i32 0]
  call void (...) @sink() [ "funclet"(token %catch) ]
  catchret from %catch to label %done
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
done:
  ret void
}

attributes #0 = { nounwind alignstack=16 memory(read, argmem: readwrite) "frame-pointer"="all" "noreturn" }
attributes #1 = { cold allocsize(0) }

!0 = !{}
!1 = !{i32 0, i32 10}
!2 = !{!3, !3, i64 0}
!3 = !{!"int, \22quoted\22", !4, i64 0}
!4 = !{!"root"}
!5 = !{!6}
!6 = distinct !{!6, !7}
!7 = distinct !{!7}
