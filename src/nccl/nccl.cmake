rehearse_layer(src/nccl rehearse_real ${CMAKE_DL_LIBS})
