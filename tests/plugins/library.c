int library_total;

int library_add(int amount)
{
    return library_total += amount;
}
