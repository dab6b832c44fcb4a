define void @kernel() #0 {
  %1 = call ptr @__ferrule_launch()
  %2 = getelementptr inbounds i8, ptr %1, i64 160
  %3 = getelementptr inbounds i8, ptr %1, i64 192
  %4 = load <8 x float>, ptr %3, align 16, !invariant.load !0
  %5 = getelementptr inbounds i8, ptr %1, i64 224
  %6 = load i32, ptr %5, align 4, !invariant.load !0
  %7 = and i32 %6, -32
  %8 = call ptr addrspace(3) @__ferrule_local_memory()
  %9 = zext i32 %7 to i64
  %10 = getelementptr inbounds i8, ptr addrspace(3) %8, i64 %9
  store <8 x float> %4, ptr addrspace(3) %10, align 32
  ret void
}
!0 = !{}
