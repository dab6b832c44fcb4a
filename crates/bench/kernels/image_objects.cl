// Image kernels, as photo, video and volume programs write them.

#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void exposure(read_only image2d_t in, write_only image2d_t out, int width, int height, float black, float gain) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= width || at.y >= height) return;
    write_imagef(out, at, (read_imagef(in, nearest, at) - black) * gain);
}

kernel void blur_down(read_only image2d_t in, write_only image2d_t out, int radius) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -radius; y <= radius; y++) sum += read_imagef(in, nearest, at + (int2)(0, y));
    write_imagef(out, at, sum / (2 * radius + 1));
}

kernel void dilate(read_only image2d_t in, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 most = 0;
    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++) most = fmax(most, read_imagef(in, nearest, at + (int2)(x, y)));
    write_imagef(out, at, most);
}

kernel void sharpen_plane(read_only image2d_t in, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 around = read_imagef(in, nearest, at - (int2)(1, 0)) + read_imagef(in, nearest, at + (int2)(1, 0)) +
                    read_imagef(in, nearest, at - (int2)(0, 1)) + read_imagef(in, nearest, at + (int2)(0, 1));
    write_imagef(out, at, 5 * read_imagef(in, nearest, at) - around);
}

kernel void turn(read_only image2d_t in, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, nearest, at.yx));
}

kernel void rotate_bilinear(read_only image2d_t in, write_only image2d_t out, float cosine, float sine) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 centre = convert_float2(get_image_dim(in)) / 2, from = convert_float2(at) - centre;
    float2 turned = (float2)(cosine * from.x - sine * from.y, sine * from.x + cosine * from.y);
    write_imagef(out, at, read_imagef(in, linear, centre + turned));
}

kernel void grade(read_only image2d_t in, read_only image3d_t table, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 colour = read_imagef(in, nearest, at);
    write_imagef(out, at, read_imagef(table, linear, colour * (get_image_width(table) - 1) + 0.5f));
}

kernel void diffuse(read_only image3d_t in, write_only image3d_t out) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    float4 sum = 2 * read_imagef(in, nearest, at);
    for (int side = -1; side <= 1; side += 2)
        sum += read_imagef(in, nearest, at + (int4)(side, 0, 0, 0)) +
               read_imagef(in, nearest, at + (int4)(0, side, 0, 0)) +
               read_imagef(in, nearest, at + (int4)(0, 0, side, 0));
    write_imagef(out, at, sum / 8);
}

kernel void cast_rays(read_only image3d_t volume, write_only image2d_t out, int steps) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 place = (float4)(at.x * 0.25f, at.y * 0.25f, 0.25f, 0), step = (float4)(0.125f, 0.0625f, 1, 0);
    float sum = 0;
    for (int i = 0; i < steps; i++, place += step) sum += read_imagef(volume, linear, place).x;
    write_imagef(out, at, (float4)(sum / steps));
}
