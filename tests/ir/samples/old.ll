; Syntax of LLVM 13.
%struct.S = type { i32, i8* }

@weak = extern_weak global i32
@methods = constant { [2 x i8*] } zeroinitializer

define i64 @old(%struct.S* nocapture %s, i32* %p, i1 %c, void (i32)* %f) {
  %1 = getelementptr inbounds %struct.S, %struct.S* %s, i64 0, i32 1
  store i8* bitcast (i8** getelementptr ({ [2 x i8*] }, { [2 x i8*] }* @methods, i32 0, inrange i32 0, i32 1) to i8*), i8** %1
  call void asm sideeffect "incl $0", "=*m,*m,~{flags}"(i32* %p, i32* nonnull %p)
  %2 = add <2 x i32> zeroinitializer, <i32 1, i32 zext (i1 icmp ne (i32* @weak, i32* null) to i32)>
  br i1 %c, label %3, label %4

3:
  callbr void asm sideeffect "jmp ${0:l}", "X"(i8* blockaddress(@old, %6))
          to label %4 [label %6]

4:
  %5 = phi i64 [ add (i64 udiv (i64 ptrtoint (i32* @weak to i64), i64 5), i64 1), %0 ], [ 2, %3 ]
  ret i64 %5

6:
  ret i64 0
}
