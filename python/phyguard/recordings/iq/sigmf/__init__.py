"""SigMF: reading, writing and annotating.

sigmf-python gives the names of files and keys, the sample types, and the form and validation of what we write.
Its readers are not used. They refuse recordings that can be judged, such as one whose last sample is cut off or
an archive whose metadata lacks a required key, and they read metadata of any size.
"""
