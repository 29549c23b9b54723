; The error path returns a status; only runs that return 0 count.
;   int f(int n) { for (int i = 0; i < n; i++) { if (next() == 11) return -1; work(); } return 0; }
; clang -O0 as it comes: allocas and optnone.
; success: 0
; want @f %for.cond backedge_taken == max(n, 0)

define i32 @f(i32 noundef %n) #0 {
entry:
  %retval = alloca i32, align 4
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %i, align 4
  br label %for.cond

for.cond:
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end

for.body:
  %call = call i32 @next()
  %cmp1 = icmp eq i32 %call, 11
  br i1 %cmp1, label %if.then, label %if.end

if.then:
  store i32 -1, ptr %retval, align 4
  br label %return

if.end:
  call void @work()
  br label %for.inc

for.inc:
  %2 = load i32, ptr %i, align 4
  %inc = add nsw i32 %2, 1
  store i32 %inc, ptr %i, align 4
  br label %for.cond

for.end:
  store i32 0, ptr %retval, align 4
  br label %return

return:
  %3 = load i32, ptr %retval, align 4
  ret i32 %3
}

declare i32 @next()

declare void @work()

attributes #0 = { noinline nounwind optnone }
