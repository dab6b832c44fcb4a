// Fills a box of any image. Every type of image has the descriptor of a 3D one, and its form alone decides what the
// bits of a colour mean.

#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

// Each work-item takes `rows` rows, since a GPU starts groups more slowly than it stores small pixels.
kernel void fill_image(write_only image3d_t image, int4 origin, int4 region, uint4 colour, int rows) {
  int4 at = (int4)(get_global_id(0), get_global_id(1) * rows, get_global_id(2), 0);
  for (int end = min(at.y + rows, region.y); at.x < region.x && at.y < end; at.y++)
    write_imageui(image, origin + at, colour);
}
