// Fills a box of any image. Every type of image has the descriptor of a 3D one, and its form alone decides what the
// bits of a colour mean.

#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

kernel void fill_image(write_only image3d_t image, int4 origin, int4 region, uint4 colour) {
  int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  if (at.x < region.x && at.y < region.y)
    write_imageui(image, origin + at, colour);
}
