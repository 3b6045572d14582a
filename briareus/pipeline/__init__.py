"""A job as steps. In-process calls, embedded workers and Celery all run this one description."""
