; ModuleID = 'shapes.c'
source_filename = "shapes.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @doubling(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 1, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp ult i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %2 = load i32, ptr %i, align 4
  %shl = shl i32 %2, 1
  store i32 %shl, ptr %i, align 4
  br label %for.cond, !llvm.loop !6

for.end:                                          ; preds = %for.cond
  ret void
}

declare void @work() #1

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @signed_digits(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  br label %do.body

do.body:                                          ; preds = %do.cond, %entry
  call void @work()
  %0 = load i32, ptr %n.addr, align 4
  %div = sdiv i32 %0, 10
  store i32 %div, ptr %n.addr, align 4
  br label %do.cond

do.cond:                                          ; preds = %do.body
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp ne i32 %1, 0
  br i1 %cmp, label %do.body, label %do.end, !llvm.loop !8

do.end:                                           ; preds = %do.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @shifted_out(i32 noundef %x) #0 {
entry:
  %x.addr = alloca i32, align 4
  store i32 %x, ptr %x.addr, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %x.addr, align 4
  %tobool = icmp ne i32 %0, 0
  br i1 %tobool, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %1 = load i32, ptr %x.addr, align 4
  %shl = shl i32 %1, 1
  store i32 %shl, ptr %x.addr, align 4
  br label %for.cond, !llvm.loop !9

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @halve_upward(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  br label %while.cond

while.cond:                                       ; preds = %while.body, %entry
  %0 = load i32, ptr %n.addr, align 4
  %cmp = icmp sgt i32 %0, 1
  br i1 %cmp, label %while.body, label %while.end

while.body:                                       ; preds = %while.cond
  %1 = load i32, ptr %n.addr, align 4
  %add = add nsw i32 %1, 1
  %div = sdiv i32 %add, 2
  store i32 %div, ptr %n.addr, align 4
  call void @work()
  br label %while.cond, !llvm.loop !10

while.end:                                        ; preds = %while.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @triangular(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %s = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 1, ptr %i, align 4
  store i32 0, ptr %s, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %s, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %2 = load i32, ptr %i, align 4
  %inc = add nsw i32 %2, 1
  store i32 %inc, ptr %i, align 4
  %3 = load i32, ptr %s, align 4
  %add = add nsw i32 %3, %2
  store i32 %add, ptr %s, align 4
  br label %for.cond, !llvm.loop !11

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @trial_division(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 1, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %2 = load i32, ptr %i, align 4
  %div = sdiv i32 %1, %2
  %cmp = icmp sle i32 %0, %div
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %3 = load i32, ptr %i, align 4
  %inc = add nsw i32 %3, 1
  store i32 %inc, ptr %i, align 4
  br label %for.cond, !llvm.loop !12

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @cube(i64 noundef %n) #0 {
entry:
  %n.addr = alloca i64, align 8
  %i = alloca i64, align 8
  store i64 %n, ptr %n.addr, align 8
  store i64 0, ptr %i, align 8
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i64, ptr %i, align 8
  %1 = load i64, ptr %i, align 8
  %mul = mul nsw i64 %0, %1
  %2 = load i64, ptr %i, align 8
  %mul1 = mul nsw i64 %mul, %2
  %3 = load i64, ptr %n.addr, align 8
  %cmp = icmp slt i64 %mul1, %3
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %4 = load i64, ptr %i, align 8
  %inc = add nsw i64 %4, 1
  store i64 %inc, ptr %i, align 8
  br label %for.cond, !llvm.loop !13

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @float_steps() #0 {
entry:
  %t = alloca double, align 8
  store double 0.000000e+00, ptr %t, align 8
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load double, ptr %t, align 8
  %cmp = fcmp olt double %0, 1.000000e+00
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %1 = load double, ptr %t, align 8
  %add = fadd double %1, 1.000000e-01
  store double %add, ptr %t, align 8
  br label %for.cond, !llvm.loop !14

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @ring(i32 noundef %head, i32 noundef %tail) #0 {
entry:
  %head.addr = alloca i32, align 4
  %tail.addr = alloca i32, align 4
  store i32 %head, ptr %head.addr, align 4
  store i32 %tail, ptr %tail.addr, align 4
  br label %while.cond

while.cond:                                       ; preds = %while.body, %entry
  %0 = load i32, ptr %head.addr, align 4
  %1 = load i32, ptr %tail.addr, align 4
  %cmp = icmp ne i32 %0, %1
  br i1 %cmp, label %while.body, label %while.end

while.body:                                       ; preds = %while.cond
  %2 = load i32, ptr %head.addr, align 4
  %add = add i32 %2, 1
  %rem = urem i32 %add, 16
  store i32 %rem, ptr %head.addr, align 4
  call void @work()
  br label %while.cond, !llvm.loop !15

while.end:                                        ; preds = %while.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @wrap_below_zero(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  %0 = load i32, ptr %n.addr, align 4
  %sub = sub i32 %0, 1
  store i32 %sub, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %1 = load i32, ptr %i, align 4
  %2 = load i32, ptr %n.addr, align 4
  %cmp = icmp ult i32 %1, %2
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %3 = load i32, ptr %i, align 4
  %dec = add i32 %3, -1
  store i32 %dec, ptr %i, align 4
  br label %for.cond, !llvm.loop !16

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @saturating(i8 noundef zeroext %n) #0 {
entry:
  %n.addr = alloca i8, align 1
  %i = alloca i8, align 1
  store i8 %n, ptr %n.addr, align 1
  store i8 0, ptr %i, align 1
  br label %for.cond

for.cond:                                         ; preds = %cond.end, %entry
  %0 = load i8, ptr %i, align 1
  %conv = zext i8 %0 to i32
  %1 = load i8, ptr %n.addr, align 1
  %conv1 = zext i8 %1 to i32
  %cmp = icmp slt i32 %conv, %conv1
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %2 = load i8, ptr %i, align 1
  %conv3 = zext i8 %2 to i32
  %cmp4 = icmp sgt i32 %conv3, 250
  br i1 %cmp4, label %cond.true, label %cond.false

cond.true:                                        ; preds = %for.inc
  br label %cond.end

cond.false:                                       ; preds = %for.inc
  %3 = load i8, ptr %i, align 1
  %conv6 = zext i8 %3 to i32
  %add = add nsw i32 %conv6, 5
  br label %cond.end

cond.end:                                         ; preds = %cond.false, %cond.true
  %cond = phi i32 [ 255, %cond.true ], [ %add, %cond.false ]
  %conv7 = trunc i32 %cond to i8
  store i8 %conv7, ptr %i, align 1
  br label %for.cond, !llvm.loop !17

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @done_flag(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %done = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %done, align 4
  store i32 0, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %done, align 4
  %tobool = icmp ne i32 %0, 0
  %lnot = xor i1 %tobool, true
  br i1 %lnot, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  %1 = load i32, ptr %i, align 4
  %inc = add nsw i32 %1, 1
  store i32 %inc, ptr %i, align 4
  %2 = load i32, ptr %n.addr, align 4
  %cmp = icmp sge i32 %inc, %2
  br i1 %cmp, label %if.then, label %if.end

if.then:                                          ; preds = %for.body
  store i32 1, ptr %done, align 4
  br label %if.end

if.end:                                           ; preds = %if.then, %for.body
  br label %for.inc

for.inc:                                          ; preds = %if.end
  call void @work()
  br label %for.cond, !llvm.loop !18

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @raster(i32 noundef %rows, i32 noundef %columns) #0 {
entry:
  %rows.addr = alloca i32, align 4
  %columns.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %rows, ptr %rows.addr, align 4
  store i32 %columns, ptr %columns.addr, align 4
  store i32 0, ptr %i, align 4
  store i32 0, ptr %j, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %rows.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  %2 = load i32, ptr %j, align 4
  %inc = add nsw i32 %2, 1
  store i32 %inc, ptr %j, align 4
  %3 = load i32, ptr %columns.addr, align 4
  %cmp1 = icmp sge i32 %inc, %3
  br i1 %cmp1, label %if.then, label %if.end

if.then:                                          ; preds = %for.body
  store i32 0, ptr %j, align 4
  %4 = load i32, ptr %i, align 4
  %inc2 = add nsw i32 %4, 1
  store i32 %inc2, ptr %i, align 4
  br label %if.end

if.end:                                           ; preds = %if.then, %for.body
  br label %for.inc

for.inc:                                          ; preds = %if.end
  call void @work()
  br label %for.cond, !llvm.loop !19

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @partition(i32 noundef %lo, i32 noundef %hi) #0 {
entry:
  %lo.addr = alloca i32, align 4
  %hi.addr = alloca i32, align 4
  store i32 %lo, ptr %lo.addr, align 4
  store i32 %hi, ptr %hi.addr, align 4
  br label %while.cond

while.cond:                                       ; preds = %if.end, %entry
  %0 = load i32, ptr %lo.addr, align 4
  %1 = load i32, ptr %hi.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %while.body, label %while.end

while.body:                                       ; preds = %while.cond
  %call = call i32 @next()
  %cmp1 = icmp sgt i32 %call, 5
  br i1 %cmp1, label %if.then, label %if.else

if.then:                                          ; preds = %while.body
  %2 = load i32, ptr %lo.addr, align 4
  %inc = add nsw i32 %2, 1
  store i32 %inc, ptr %lo.addr, align 4
  br label %if.end

if.else:                                          ; preds = %while.body
  %3 = load i32, ptr %hi.addr, align 4
  %dec = add nsw i32 %3, -1
  store i32 %dec, ptr %hi.addr, align 4
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  br label %while.cond, !llvm.loop !20

while.end:                                        ; preds = %while.cond
  ret void
}

declare i32 @next() #1

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @inclusive_search(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %lo = alloca i32, align 4
  %hi = alloca i32, align 4
  %mid = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %lo, align 4
  %0 = load i32, ptr %n.addr, align 4
  %sub = sub nsw i32 %0, 1
  store i32 %sub, ptr %hi, align 4
  br label %for.cond

for.cond:                                         ; preds = %if.end, %entry
  %1 = load i32, ptr %lo, align 4
  %2 = load i32, ptr %hi, align 4
  %cmp = icmp sle i32 %1, %2
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  %3 = load i32, ptr %lo, align 4
  %4 = load i32, ptr %hi, align 4
  %add = add nsw i32 %3, %4
  %div = sdiv i32 %add, 2
  store i32 %div, ptr %mid, align 4
  %call = call i32 @next()
  %cmp1 = icmp sgt i32 %call, 5
  br i1 %cmp1, label %if.then, label %if.else

if.then:                                          ; preds = %for.body
  %5 = load i32, ptr %mid, align 4
  %add2 = add nsw i32 %5, 1
  store i32 %add2, ptr %lo, align 4
  br label %if.end

if.else:                                          ; preds = %for.body
  %6 = load i32, ptr %mid, align 4
  %sub3 = sub nsw i32 %6, 1
  store i32 %sub3, ptr %hi, align 4
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  br label %for.cond, !llvm.loop !21

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @unsigned_search(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %lo = alloca i32, align 4
  %hi = alloca i32, align 4
  %mid = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %lo, align 4
  %0 = load i32, ptr %n.addr, align 4
  store i32 %0, ptr %hi, align 4
  br label %for.cond

for.cond:                                         ; preds = %if.end, %entry
  %1 = load i32, ptr %lo, align 4
  %2 = load i32, ptr %hi, align 4
  %cmp = icmp ult i32 %1, %2
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  %3 = load i32, ptr %lo, align 4
  %4 = load i32, ptr %hi, align 4
  %5 = load i32, ptr %lo, align 4
  %sub = sub i32 %4, %5
  %div = udiv i32 %sub, 2
  %add = add i32 %3, %div
  store i32 %add, ptr %mid, align 4
  %call = call i32 @next()
  %cmp1 = icmp sgt i32 %call, 5
  br i1 %cmp1, label %if.then, label %if.else

if.then:                                          ; preds = %for.body
  %6 = load i32, ptr %mid, align 4
  %add2 = add i32 %6, 1
  store i32 %add2, ptr %lo, align 4
  br label %if.end

if.else:                                          ; preds = %for.body
  %7 = load i32, ptr %mid, align 4
  store i32 %7, ptr %hi, align 4
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  br label %for.cond, !llvm.loop !22

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @heap_descent(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %cond.end, %entry
  %0 = load i32, ptr %i, align 4
  %mul = mul nsw i32 2, %0
  %add = add nsw i32 %mul, 1
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %add, %1
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  %call = call i32 @next()
  %cmp1 = icmp sgt i32 %call, 5
  br i1 %cmp1, label %cond.true, label %cond.false

cond.true:                                        ; preds = %for.body
  %2 = load i32, ptr %i, align 4
  %mul2 = mul nsw i32 2, %2
  %add3 = add nsw i32 %mul2, 1
  br label %cond.end

cond.false:                                       ; preds = %for.body
  %3 = load i32, ptr %i, align 4
  %mul4 = mul nsw i32 2, %3
  %add5 = add nsw i32 %mul4, 2
  br label %cond.end

cond.end:                                         ; preds = %cond.false, %cond.true
  %cond = phi i32 [ %add3, %cond.true ], [ %add5, %cond.false ]
  store i32 %cond, ptr %i, align 4
  br label %for.cond, !llvm.loop !23

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @signed_euclid(i32 noundef %a, i32 noundef %b) #0 {
entry:
  %a.addr = alloca i32, align 4
  %b.addr = alloca i32, align 4
  %r = alloca i32, align 4
  store i32 %a, ptr %a.addr, align 4
  store i32 %b, ptr %b.addr, align 4
  br label %while.cond

while.cond:                                       ; preds = %while.body, %entry
  %0 = load i32, ptr %b.addr, align 4
  %tobool = icmp ne i32 %0, 0
  br i1 %tobool, label %while.body, label %while.end

while.body:                                       ; preds = %while.cond
  %1 = load i32, ptr %a.addr, align 4
  %2 = load i32, ptr %b.addr, align 4
  %rem = srem i32 %1, %2
  store i32 %rem, ptr %r, align 4
  %3 = load i32, ptr %b.addr, align 4
  store i32 %3, ptr %a.addr, align 4
  %4 = load i32, ptr %r, align 4
  store i32 %4, ptr %b.addr, align 4
  call void @work()
  br label %while.cond, !llvm.loop !24

while.end:                                        ; preds = %while.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @any_base(i32 noundef %n, i32 noundef %base) #0 {
entry:
  %n.addr = alloca i32, align 4
  %base.addr = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 %base, ptr %base.addr, align 4
  %0 = load i32, ptr %base.addr, align 4
  %cmp = icmp sgt i32 %0, 1
  br i1 %cmp, label %if.then, label %if.end

if.then:                                          ; preds = %entry
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %if.then
  %1 = load i32, ptr %n.addr, align 4
  %cmp1 = icmp sgt i32 %1, 0
  br i1 %cmp1, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %2 = load i32, ptr %base.addr, align 4
  %3 = load i32, ptr %n.addr, align 4
  %div = sdiv i32 %3, %2
  store i32 %div, ptr %n.addr, align 4
  br label %for.cond, !llvm.loop !25

for.end:                                          ; preds = %for.cond
  br label %if.end

if.end:                                           ; preds = %for.end, %entry
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @fenwick(i32 noundef %i) #0 {
entry:
  %i.addr = alloca i32, align 4
  store i32 %i, ptr %i.addr, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i.addr, align 4
  %cmp = icmp sgt i32 %0, 0
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %1 = load i32, ptr %i.addr, align 4
  %2 = load i32, ptr %i.addr, align 4
  %sub = sub nsw i32 0, %2
  %and = and i32 %1, %sub
  %3 = load i32, ptr %i.addr, align 4
  %sub1 = sub nsw i32 %3, %and
  store i32 %sub1, ptr %i.addr, align 4
  br label %for.cond, !llvm.loop !26

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @uneven_unsigned(i64 noundef %n) #0 {
entry:
  %n.addr = alloca i64, align 8
  %i = alloca i64, align 8
  store i64 %n, ptr %n.addr, align 8
  store i64 0, ptr %i, align 8
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i64, ptr %i, align 8
  %1 = load i64, ptr %n.addr, align 8
  %cmp = icmp ult i64 %0, %1
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %call = call i32 @next()
  %cmp1 = icmp sgt i32 %call, 5
  %2 = zext i1 %cmp1 to i64
  %cond = select i1 %cmp1, i32 2, i32 3
  %conv = sext i32 %cond to i64
  %3 = load i64, ptr %i, align 8
  %add = add i64 %3, %conv
  store i64 %add, ptr %i, align 8
  br label %for.cond, !llvm.loop !27

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @summed_midpoint(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %lo = alloca i32, align 4
  %hi = alloca i32, align 4
  %mid = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %lo, align 4
  %0 = load i32, ptr %n.addr, align 4
  store i32 %0, ptr %hi, align 4
  br label %for.cond

for.cond:                                         ; preds = %if.end, %entry
  %1 = load i32, ptr %lo, align 4
  %2 = load i32, ptr %hi, align 4
  %cmp = icmp ult i32 %1, %2
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  %3 = load i32, ptr %lo, align 4
  %4 = load i32, ptr %hi, align 4
  %add = add i32 %3, %4
  %div = udiv i32 %add, 2
  store i32 %div, ptr %mid, align 4
  %call = call i32 @next()
  %cmp1 = icmp sgt i32 %call, 5
  br i1 %cmp1, label %if.then, label %if.else

if.then:                                          ; preds = %for.body
  %5 = load i32, ptr %mid, align 4
  %add2 = add i32 %5, 1
  store i32 %add2, ptr %lo, align 4
  br label %if.end

if.else:                                          ; preds = %for.body
  %6 = load i32, ptr %mid, align 4
  store i32 %6, ptr %hi, align 4
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  br label %for.cond, !llvm.loop !28

for.end:                                          ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @pointer_merge(ptr noundef %a, ptr noundef %a_end, ptr noundef %b, ptr noundef %b_end) #0 {
entry:
  %a.addr = alloca ptr, align 8
  %a_end.addr = alloca ptr, align 8
  %b.addr = alloca ptr, align 8
  %b_end.addr = alloca ptr, align 8
  store ptr %a, ptr %a.addr, align 8
  store ptr %a_end, ptr %a_end.addr, align 8
  store ptr %b, ptr %b.addr, align 8
  store ptr %b_end, ptr %b_end.addr, align 8
  br label %while.cond

while.cond:                                       ; preds = %if.end, %entry
  %0 = load ptr, ptr %a.addr, align 8
  %1 = load ptr, ptr %a_end.addr, align 8
  %cmp = icmp ne ptr %0, %1
  br i1 %cmp, label %land.rhs, label %land.end

land.rhs:                                         ; preds = %while.cond
  %2 = load ptr, ptr %b.addr, align 8
  %3 = load ptr, ptr %b_end.addr, align 8
  %cmp1 = icmp ne ptr %2, %3
  br label %land.end

land.end:                                         ; preds = %land.rhs, %while.cond
  %4 = phi i1 [ false, %while.cond ], [ %cmp1, %land.rhs ]
  br i1 %4, label %while.body, label %while.end

while.body:                                       ; preds = %land.end
  %call = call i32 @next()
  %cmp2 = icmp sgt i32 %call, 5
  br i1 %cmp2, label %if.then, label %if.else

if.then:                                          ; preds = %while.body
  %5 = load ptr, ptr %a.addr, align 8
  %incdec.ptr = getelementptr inbounds nuw i32, ptr %5, i32 1
  store ptr %incdec.ptr, ptr %a.addr, align 8
  br label %if.end

if.else:                                          ; preds = %while.body
  %6 = load ptr, ptr %b.addr, align 8
  %incdec.ptr3 = getelementptr inbounds nuw i32, ptr %6, i32 1
  store ptr %incdec.ptr3, ptr %b.addr, align 8
  br label %if.end

if.end:                                           ; preds = %if.else, %if.then
  br label %while.cond, !llvm.loop !29

while.end:                                        ; preds = %land.end
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @tiles(i32 noundef %n, i32 noundef %size) #0 {
entry:
  %n.addr = alloca i32, align 4
  %size.addr = alloca i32, align 4
  %t = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 %size, ptr %size.addr, align 4
  store i32 0, ptr %t, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc6, %entry
  %0 = load i32, ptr %t, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end8

for.body:                                         ; preds = %for.cond
  %2 = load i32, ptr %t, align 4
  store i32 %2, ptr %i, align 4
  br label %for.cond1

for.cond1:                                        ; preds = %for.inc, %for.body
  %3 = load i32, ptr %i, align 4
  %4 = load i32, ptr %t, align 4
  %5 = load i32, ptr %size.addr, align 4
  %add = add nsw i32 %4, %5
  %6 = load i32, ptr %n.addr, align 4
  %cmp2 = icmp slt i32 %add, %6
  br i1 %cmp2, label %cond.true, label %cond.false

cond.true:                                        ; preds = %for.cond1
  %7 = load i32, ptr %t, align 4
  %8 = load i32, ptr %size.addr, align 4
  %add3 = add nsw i32 %7, %8
  br label %cond.end

cond.false:                                       ; preds = %for.cond1
  %9 = load i32, ptr %n.addr, align 4
  br label %cond.end

cond.end:                                         ; preds = %cond.false, %cond.true
  %cond = phi i32 [ %add3, %cond.true ], [ %9, %cond.false ]
  %cmp4 = icmp slt i32 %3, %cond
  br i1 %cmp4, label %for.body5, label %for.end

for.body5:                                        ; preds = %cond.end
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body5
  %10 = load i32, ptr %i, align 4
  %inc = add nsw i32 %10, 1
  store i32 %inc, ptr %i, align 4
  br label %for.cond1, !llvm.loop !30

for.end:                                          ; preds = %cond.end
  br label %for.inc6

for.inc6:                                         ; preds = %for.end
  %11 = load i32, ptr %size.addr, align 4
  %12 = load i32, ptr %t, align 4
  %add7 = add nsw i32 %12, %11
  store i32 %add7, ptr %t, align 4
  br label %for.cond, !llvm.loop !31

for.end8:                                         ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @even_rows(i32 noundef %n, i32 noundef %m) #0 {
entry:
  %n.addr = alloca i32, align 4
  %m.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 %m, ptr %m.addr, align 4
  store i32 0, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc5, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end7

for.body:                                         ; preds = %for.cond
  %2 = load i32, ptr %i, align 4
  %rem = srem i32 %2, 2
  %cmp1 = icmp eq i32 %rem, 0
  br i1 %cmp1, label %if.then, label %if.end

if.then:                                          ; preds = %for.body
  store i32 0, ptr %j, align 4
  br label %for.cond2

for.cond2:                                        ; preds = %for.inc, %if.then
  %3 = load i32, ptr %j, align 4
  %4 = load i32, ptr %m.addr, align 4
  %cmp3 = icmp slt i32 %3, %4
  br i1 %cmp3, label %for.body4, label %for.end

for.body4:                                        ; preds = %for.cond2
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body4
  %5 = load i32, ptr %j, align 4
  %inc = add nsw i32 %5, 1
  store i32 %inc, ptr %j, align 4
  br label %for.cond2, !llvm.loop !32

for.end:                                          ; preds = %for.cond2
  br label %if.end

if.end:                                           ; preds = %for.end, %for.body
  br label %for.inc5

for.inc5:                                         ; preds = %if.end
  %6 = load i32, ptr %i, align 4
  %inc6 = add nsw i32 %6, 1
  store i32 %inc6, ptr %i, align 4
  br label %for.cond, !llvm.loop !33

for.end7:                                         ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @off_diagonal(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  %k = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc11, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end13

for.body:                                         ; preds = %for.cond
  store i32 0, ptr %j, align 4
  br label %for.cond1

for.cond1:                                        ; preds = %for.inc8, %for.body
  %2 = load i32, ptr %j, align 4
  %3 = load i32, ptr %n.addr, align 4
  %cmp2 = icmp slt i32 %2, %3
  br i1 %cmp2, label %for.body3, label %for.end10

for.body3:                                        ; preds = %for.cond1
  %4 = load i32, ptr %i, align 4
  %5 = load i32, ptr %j, align 4
  %cmp4 = icmp ne i32 %4, %5
  br i1 %cmp4, label %if.then, label %if.end

if.then:                                          ; preds = %for.body3
  store i32 0, ptr %k, align 4
  br label %for.cond5

for.cond5:                                        ; preds = %for.inc, %if.then
  %6 = load i32, ptr %k, align 4
  %cmp6 = icmp slt i32 %6, 3
  br i1 %cmp6, label %for.body7, label %for.end

for.body7:                                        ; preds = %for.cond5
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body7
  %7 = load i32, ptr %k, align 4
  %inc = add nsw i32 %7, 1
  store i32 %inc, ptr %k, align 4
  br label %for.cond5, !llvm.loop !34

for.end:                                          ; preds = %for.cond5
  br label %if.end

if.end:                                           ; preds = %for.end, %for.body3
  br label %for.inc8

for.inc8:                                         ; preds = %if.end
  %8 = load i32, ptr %j, align 4
  %inc9 = add nsw i32 %8, 1
  store i32 %inc9, ptr %j, align 4
  br label %for.cond1, !llvm.loop !35

for.end10:                                        ; preds = %for.cond1
  br label %for.inc11

for.inc11:                                        ; preds = %for.end10
  %9 = load i32, ptr %i, align 4
  %inc12 = add nsw i32 %9, 1
  store i32 %inc12, ptr %i, align 4
  br label %for.cond, !llvm.loop !36

for.end13:                                        ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @sieve(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 2, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc5, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %i, align 4
  %mul = mul nsw i32 %0, %1
  %2 = load i32, ptr %n.addr, align 4
  %cmp = icmp sle i32 %mul, %2
  br i1 %cmp, label %for.body, label %for.end6

for.body:                                         ; preds = %for.cond
  %3 = load i32, ptr %i, align 4
  %4 = load i32, ptr %i, align 4
  %mul1 = mul nsw i32 %3, %4
  store i32 %mul1, ptr %j, align 4
  br label %for.cond2

for.cond2:                                        ; preds = %for.inc, %for.body
  %5 = load i32, ptr %j, align 4
  %6 = load i32, ptr %n.addr, align 4
  %cmp3 = icmp sle i32 %5, %6
  br i1 %cmp3, label %for.body4, label %for.end

for.body4:                                        ; preds = %for.cond2
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body4
  %7 = load i32, ptr %i, align 4
  %8 = load i32, ptr %j, align 4
  %add = add nsw i32 %8, %7
  store i32 %add, ptr %j, align 4
  br label %for.cond2, !llvm.loop !37

for.end:                                          ; preds = %for.cond2
  br label %for.inc5

for.inc5:                                         ; preds = %for.end
  %9 = load i32, ptr %i, align 4
  %inc = add nsw i32 %9, 1
  store i32 %inc, ptr %i, align 4
  br label %for.cond, !llvm.loop !38

for.end6:                                         ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @insertion(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 1, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc5, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end6

for.body:                                         ; preds = %for.cond
  %2 = load i32, ptr %i, align 4
  store i32 %2, ptr %j, align 4
  br label %for.cond1

for.cond1:                                        ; preds = %for.inc, %for.body
  %3 = load i32, ptr %j, align 4
  %cmp2 = icmp sgt i32 %3, 0
  br i1 %cmp2, label %land.rhs, label %land.end

land.rhs:                                         ; preds = %for.cond1
  %call = call i32 @next()
  %cmp3 = icmp sgt i32 %call, 2
  br label %land.end

land.end:                                         ; preds = %land.rhs, %for.cond1
  %4 = phi i1 [ false, %for.cond1 ], [ %cmp3, %land.rhs ]
  br i1 %4, label %for.body4, label %for.end

for.body4:                                        ; preds = %land.end
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body4
  %5 = load i32, ptr %j, align 4
  %dec = add nsw i32 %5, -1
  store i32 %dec, ptr %j, align 4
  br label %for.cond1, !llvm.loop !39

for.end:                                          ; preds = %land.end
  br label %for.inc5

for.inc5:                                         ; preds = %for.end
  %6 = load i32, ptr %i, align 4
  %inc = add nsw i32 %6, 1
  store i32 %inc, ptr %i, align 4
  br label %for.cond, !llvm.loop !40

for.end6:                                         ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @runs(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %i, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc5, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end6

for.body:                                         ; preds = %for.cond
  %2 = load i32, ptr %i, align 4
  %add = add nsw i32 %2, 1
  store i32 %add, ptr %j, align 4
  br label %for.cond1

for.cond1:                                        ; preds = %for.inc, %for.body
  %3 = load i32, ptr %j, align 4
  %4 = load i32, ptr %n.addr, align 4
  %cmp2 = icmp slt i32 %3, %4
  br i1 %cmp2, label %land.rhs, label %land.end

land.rhs:                                         ; preds = %for.cond1
  %call = call i32 @next()
  %cmp3 = icmp sgt i32 %call, 2
  br label %land.end

land.end:                                         ; preds = %land.rhs, %for.cond1
  %5 = phi i1 [ false, %for.cond1 ], [ %cmp3, %land.rhs ]
  br i1 %5, label %for.body4, label %for.end

for.body4:                                        ; preds = %land.end
  call void @work()
  br label %for.inc

for.inc:                                          ; preds = %for.body4
  %6 = load i32, ptr %j, align 4
  %inc = add nsw i32 %6, 1
  store i32 %inc, ptr %j, align 4
  br label %for.cond1, !llvm.loop !41

for.end:                                          ; preds = %land.end
  br label %for.inc5

for.inc5:                                         ; preds = %for.end
  %7 = load i32, ptr %j, align 4
  store i32 %7, ptr %i, align 4
  br label %for.cond, !llvm.loop !42

for.end6:                                         ; preds = %for.cond
  ret void
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @cursor_with_break(i32 noundef %n, i32 noundef %m) #0 {
entry:
  %n.addr = alloca i32, align 4
  %m.addr = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 %m, ptr %m.addr, align 4
  store i32 0, ptr %i, align 4
  store i32 0, ptr %j, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc5, %entry
  %0 = load i32, ptr %i, align 4
  %1 = load i32, ptr %n.addr, align 4
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %for.body, label %for.end7

for.body:                                         ; preds = %for.cond
  br label %for.cond1

for.cond1:                                        ; preds = %for.inc, %for.body
  %2 = load i32, ptr %j, align 4
  %3 = load i32, ptr %m.addr, align 4
  %cmp2 = icmp slt i32 %2, %3
  br i1 %cmp2, label %for.body3, label %for.end

for.body3:                                        ; preds = %for.cond1
  call void @work()
  %call = call i32 @next()
  %cmp4 = icmp sgt i32 %call, 2
  br i1 %cmp4, label %if.then, label %if.end

if.then:                                          ; preds = %for.body3
  br label %for.end

if.end:                                           ; preds = %for.body3
  br label %for.inc

for.inc:                                          ; preds = %if.end
  %4 = load i32, ptr %j, align 4
  %inc = add nsw i32 %4, 1
  store i32 %inc, ptr %j, align 4
  br label %for.cond1, !llvm.loop !43

for.end:                                          ; preds = %if.then, %for.cond1
  br label %for.inc5

for.inc5:                                         ; preds = %for.end
  %5 = load i32, ptr %i, align 4
  %inc6 = add nsw i32 %5, 1
  store i32 %inc6, ptr %i, align 4
  br label %for.cond, !llvm.loop !44

for.end7:                                         ; preds = %for.cond
  ret void
}

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!llvm.ident = !{!5}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{i32 7, !"frame-pointer", i32 2}
!5 = !{!"clang version 22.1.8"}
!6 = distinct !{!6, !7}
!7 = !{!"llvm.loop.mustprogress"}
!8 = distinct !{!8, !7}
!9 = distinct !{!9, !7}
!10 = distinct !{!10, !7}
!11 = distinct !{!11, !7}
!12 = distinct !{!12, !7}
!13 = distinct !{!13, !7}
!14 = distinct !{!14, !7}
!15 = distinct !{!15, !7}
!16 = distinct !{!16, !7}
!17 = distinct !{!17, !7}
!18 = distinct !{!18, !7}
!19 = distinct !{!19, !7}
!20 = distinct !{!20, !7}
!21 = distinct !{!21, !7}
!22 = distinct !{!22, !7}
!23 = distinct !{!23, !7}
!24 = distinct !{!24, !7}
!25 = distinct !{!25, !7}
!26 = distinct !{!26, !7}
!27 = distinct !{!27, !7}
!28 = distinct !{!28, !7}
!29 = distinct !{!29, !7}
!30 = distinct !{!30, !7}
!31 = distinct !{!31, !7}
!32 = distinct !{!32, !7}
!33 = distinct !{!33, !7}
!34 = distinct !{!34, !7}
!35 = distinct !{!35, !7}
!36 = distinct !{!36, !7}
!37 = distinct !{!37, !7}
!38 = distinct !{!38, !7}
!39 = distinct !{!39, !7}
!40 = distinct !{!40, !7}
!41 = distinct !{!41, !7}
!42 = distinct !{!42, !7}
!43 = distinct !{!43, !7}
!44 = distinct !{!44, !7}
