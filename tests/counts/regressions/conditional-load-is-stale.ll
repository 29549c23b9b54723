; A load that not every pass runs cannot name a place that a later load reaches through a merge.
define void @f(ptr noalias %a, ptr noalias %q, i1 %c) {
e:
  br label %h
h:
  %i = phi i64 [0,%e],[%i1,%l]
  %ai = getelementptr inbounds i8, ptr %a, i64 %i
  %qi = getelementptr inbounds i8, ptr %q, i64 %i
  %d = load i8, ptr %qi
  %odd = trunc i8 %d to i1
  br i1 %odd, label %peek, label %m
peek:
  %early = load i8, ptr %ai
  %stop = icmp eq i8 %early, 77
  br i1 %stop, label %o, label %m
m:
  br i1 %c, label %w, label %l
w:
  store i8 1, ptr %ai
  br label %l
l:
  %x = load i8, ptr %ai
  %i1 = add nuw nsw i64 %i, 1
  %t = icmp ult i64 %i1, 4
  br i1 %t, label %h, label %g
g:
  %j = phi i8 [0,%l],[%j1,%g]
  %j1 = add i8 %j, 1
  %u = icmp slt i8 %j, %x
  br i1 %u, label %g, label %o
o:
  ret void
}
