; int count(int n, int m) { for (int i = 0; i < n; i++) step(i); }, with step inlined from step.h
define void @count(i32 %0, i32 %1) !dbg !3 {
  %3 = alloca i32
  %4 = alloca i32
  store i32 %1, ptr %3
    #dbg_declare(ptr %3, !12, !DIExpression(), !7)
    #dbg_value(i32 %0, !13, !DIExpression(), !9)
    #dbg_value(i32 %0, !10, !DIExpression(), !7)
  br label %5, !dbg !7

5:
  %6 = phi i32 [ 0, %2 ], [ %7, %5 ]
    #dbg_value(i32 %6, !13, !DIExpression(), !9)
    #dbg_value(i32 %6, !11, !DIExpression(), !8)
  %7 = add i32 %6, 1, !dbg !9
    #dbg_value(i32 %7, !11, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !8)
    #dbg_value(!DIArgList(i32 %7, i32 %0), !11, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !8)
  %8 = icmp slt i32 %7, %0, !dbg !16
  br i1 %8, label %5, label %9, !dbg !8, !llvm.loop !14

9:
  ret void
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "z\C3\A4hlen.c", directory: "/src")
!3 = distinct !DISubprogram(name: "count", scope: !2, file: !2, line: 3, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DIFile(filename: "step.h", directory: "/src")
!5 = distinct !DISubprogram(name: "step, line: 9", linkageName: "s", scope: null, file: !4, line: 1, spFlags: DISPFlagDefinition, unit: !1)
!6 = distinct !DILexicalBlock(scope: !3, file: !2, line: 4, column: 3)
!7 = !DILocation(line: 3, scope: !3)
!8 = !DILocation(line: 4, column: 8, scope: !6)
!9 = !DILocation(line: 2, column: 5, scope: !5, inlinedAt: !8)
!10 = !DILocalVariable(name: "n", arg: 1, scope: !3)
!11 = !DILocalVariable(name: "i", scope: !6)
!12 = !DILocalVariable(name: "m", arg: 2, scope: !3)
!13 = !DILocalVariable(name: "k", arg: 1, scope: !5)
!14 = distinct !{!14, !8, !7, !15}
!15 = !{!"llvm.loop.mustprogress"}
!16 = !DILocation(line: 0, scope: !6)
