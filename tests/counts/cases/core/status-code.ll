; The error path returns a status; only runs that return 0 count.
;   int f(int n) { for (int i = 0; i < n; i++) { if (next() == 11) return -1; work(); } return 0; }
; clang -O0, then mem2reg.
; success: 0
; want @f %for.cond backedge_taken == max(n, 0)

define i32 @f(i32 noundef %n) #0 {
entry:
  br label %for.cond

for.cond:
  %i.0 = phi i32 [ 0, %entry ], [ %inc, %for.inc ]
  %cmp = icmp slt i32 %i.0, %n
  br i1 %cmp, label %for.body, label %for.end

for.body:
  %call = call i32 @next()
  %cmp1 = icmp eq i32 %call, 11
  br i1 %cmp1, label %if.then, label %if.end

if.then:
  br label %return

if.end:
  call void @work()
  br label %for.inc

for.inc:
  %inc = add nsw i32 %i.0, 1
  br label %for.cond

for.end:
  br label %return

return:
  %retval.0 = phi i32 [ -1, %if.then ], [ 0, %for.end ]
  ret i32 %retval.0
}

declare i32 @next()

declare void @work()

attributes #0 = { noinline nounwind }
