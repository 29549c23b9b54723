struct graph {
  int nodes;
  const int *first, *neighbour;
  const double *weight;
};

void spread(double *restrict out, const struct graph *g, const double *rank) {
  for (int v = 0; v < g->nodes; v++)
    for (int e = g->first[v]; e < g->first[v + 1]; e++) out[v] += g->weight[e] * rank[g->neighbour[e]];
}

int breadth_first(const struct graph *g, int start, int *restrict queue, char *restrict seen) {
  int head = 0, tail = 0;
  queue[tail++] = start;
  while (head < tail) {
    int v = queue[head++];
    for (int e = g->first[v]; e < g->first[v + 1]; e++)
      if (!seen[g->neighbour[e]]) seen[queue[tail++] = g->neighbour[e]] = 1;
  }
  return tail;
}

int root(int *parent, int v) {
  while (parent[v] != v) v = parent[v] = parent[parent[v]];
  return v;
}

void all_pairs(float *distance, int n) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        float through = distance[i * n + k] + distance[k * n + j];
        if (through < distance[i * n + j]) distance[i * n + j] = through;
      }
}
