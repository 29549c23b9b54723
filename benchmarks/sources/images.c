struct image {
  int width, height, pitch;
  unsigned char *pixels;
};

void histogram(long *restrict bins, const struct image *in) {
  for (int y = 0; y < in->height; y++)
    for (int x = 0; x < in->width; x++) bins[in->pixels[y * in->pitch + x]]++;
}

void invert(struct image *in) {
  for (int y = 0; y < in->height; y++)
    for (int x = 0; x < in->width; x++) in->pixels[y * in->pitch + x] ^= 255;
}

void transpose(float *restrict out, const float *in, int n) {
  for (int top = 0; top < n; top += 16)
    for (int left = 0; left < n; left += 16)
      for (int y = top; y < top + 16 && y < n; y++)
        for (int x = left; x < left + 16 && x < n; x++) out[x * n + y] = in[y * n + x];
}

void blur(float *restrict out, const float *in, int width, int height) {
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++)
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) out[y * width + x] += in[(y + dy) * width + x + dx] / 9;
}

int escape_time(double re, double im, int most) {
  int step = 0;
  for (double x = 0, y = 0; step < most && x * x + y * y < 4; step++) {
    double next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  return step;
}
