"""The plugins and formats behind `pinball trace`. Nothing in this package is public.

They use only what `import replay` offers to any plugin.
"""
